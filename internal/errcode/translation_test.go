package errcode_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"handoffd/internal/connex"
	"handoffd/internal/errcode"
	"handoffd/internal/mask"
	"handoffd/store"
)

func TestEachAnswerOfTheServiceHasACodeAndAHint(t *testing.T) {
	for _, c := range []struct {
		failure   connex.Error
		want      errcode.Code
		transient bool
	}{
		{connex.Error{Status: 0}, errcode.ServiceUnavailable, true},
		{connex.Error{Status: 200}, errcode.UnexpectedResponse, false},
		{connex.Error{Status: 301}, errcode.ServiceRejected, false},
		{connex.Error{Status: 400}, errcode.ServiceRejected, false},
		{connex.Error{Status: 401}, errcode.Unauthorized, false},
		{connex.Error{Status: 403}, errcode.PermissionDenied, false},
		{connex.Error{Status: 404}, errcode.NotFound, false},
		{connex.Error{Status: 429}, errcode.RateLimited, true},
		{connex.Error{Status: 429, MaxOpenNeeds: 5}, errcode.ServiceRejected, false},
		{connex.Error{Status: 503}, errcode.ServiceUnavailable, true},
	} {
		got := errcode.FromService(&c.failure)
		if got.Code != c.want || got.Transient() != c.transient || got.Hint == "" {
			t.Errorf("%+v gives %s, want %s", c.failure, got.JSON(), c.want)
		}
	}
}

func TestRetryAfterIsRoundedUp(t *testing.T) {
	for wait, want := range map[time.Duration]int{-time.Second: 0, time.Millisecond: 1, 2 * time.Second: 2} {
		if got := errcode.FromService(&connex.Error{Status: 429, RetryAfter: wait}).RetryAfter; got != want {
			t.Errorf("%s gives %d seconds, want %d", wait, got, want)
		}
	}
}

func TestAnyErrorGetsACodeAndShowsNoSecret(t *testing.T) {
	secret := rand.Text()
	masker := mask.New(secret)
	log := slog.New(slog.DiscardHandler)
	for want, err := range map[errcode.Code]error{
		errcode.NotFound:           fmt.Errorf("wrapped: %w", errcode.NoHandoff()),
		errcode.StorageUnavailable: &store.Error{Path: "handoffd.db", Err: errors.New(secret)},
		errcode.Cancelled:          context.Canceled,
		errcode.Internal:           errors.New(secret),
	} {
		got := errcode.From(err, masker, log)
		if got.Code != want || strings.Contains(string(got.JSON()), secret) {
			t.Errorf("got %s, want %s without the secret", got.JSON(), want)
		}
	}
	if got := errcode.From(nil, masker, log); got != nil {
		t.Errorf("no error became %v", got)
	}
}
