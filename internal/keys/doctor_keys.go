package keys

import (
	"context"
	"time"

	"handoffd/internal/config"
)

const tolerableSkew = 30 * time.Second

// checkKeys tries every key at the service, and compares its clock with ours.
func (c *checker) checkKeys(ctx context.Context) {
	if c.ring.Own.Source == "" {
		c.reportNoOwnKey()
	}
	var skew time.Duration
	for _, id := range c.ring.All {
		serviceTime := c.checkKey(ctx, id)
		if !serviceTime.IsZero() {
			skew = max(skew, c.Now().Time().Sub(serviceTime).Abs())
		}
	}
	switch {
	case skew > tolerableSkew:
		const fix = "Turn on this machine's time synchronisation: deadlines go by its clock."
		c.report("clock", Warning, fix, "this clock and the service's differ by %s", skew.Round(time.Second))
	case skew > 0:
		c.report("clock", OK, "", "within %s of the service's", tolerableSkew)
	}
}

func (c *checker) reportNoOwnKey() {
	if len(c.ring.All) > 1 && c.Settings.Agent == "" {
		c.report("key", Warning, "Give each host its agent: handoffd setup HOST --agent NAME", "%s", c.ring.Own.Err)
		return
	}
	c.report("key", Fault, "Run `handoffd login`.", "%s", c.ring.Own.Err)
}

// checkKey returns the service's time, if it gave one.
func (c *checker) checkKey(ctx context.Context, id config.Identity) time.Time {
	if id.Err != nil {
		level := Warning
		if id.Source == c.ring.Own.Source {
			level = Fault
		}
		c.report("key", level, howToReplace(id), "%s", id.Err)
		return time.Time{}
	}
	serviceTime, failure := c.Keys.Try(ctx, c.by, id)
	switch {
	case failure == nil:
		c.report("key", OK, "", "%s is accepted by %s", id.Source, id.URL)
	case failure.RefusesKey():
		c.report("key", Fault, howToReplace(id), "%s is refused: %s", id.Source, failure)
	default:
		fix := "Check the network, and that the service is at " + id.URL + "."
		c.report("key", Fault, fix, "%s could not be checked: %s", id.Source, failure)
	}
	return serviceTime
}

func howToReplace(id config.Identity) string {
	if id.Name == "" {
		return "Set " + id.Source + " to a current key, or unset it and run `handoffd login`."
	}
	return "Run `handoffd login --agent " + id.Name + " --replace` with a current key, or remove the file."
}
