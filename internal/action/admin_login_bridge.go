package action

import (
	"context"

	"handoffd/internal/account"
	"handoffd/internal/doctor"
)

// The names that cmd/handoffd still uses.
type (
	LoginPrompts = account.Prompts
	JoinOffer    = account.JoinOffer
	AccountNeed  = account.OpenNeed
	Login        = account.SavedKey
	Checkup      = doctor.Checkup
)

// BadSettings is doctor.BadSettings.
var BadSettings = doctor.BadSettings

type (
	offeredKey      struct{}
	loginPromptsKey struct{}
)

// WithKey returns a context that brings login its key.
func WithKey(ctx context.Context, key string) context.Context {
	return context.WithValue(ctx, offeredKey{}, key)
}

// WithLoginPrompts returns a context through which login can ask a person.
func WithLoginPrompts(ctx context.Context, prompts LoginPrompts) context.Context {
	return context.WithValue(ctx, loginPromptsKey{}, &prompts)
}

func (c *call) takeLoginFromContext() {
	c.OfferedKey, _ = c.ctx.Value(offeredKey{}).(string)
	c.LoginPrompts, _ = c.ctx.Value(loginPromptsKey{}).(*LoginPrompts)
}
