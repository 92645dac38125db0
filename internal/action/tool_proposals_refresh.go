package action

import (
	"handoffd/internal/account"
	"handoffd/internal/connex"
	"handoffd/internal/errcode"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// A matchesReply is what came of asking the matches route with one account's key.
type matchesReply struct {
	cred    account.Credential
	asked   null.Time
	list    []handoff.Proposal
	failure *connex.Error
}

// refreshProposals asks the service for each account's list, and answers with them all.
func (c *call) refreshProposals(in *ProposalsInput, creds []account.Credential) (out Proposals, err error) {
	var replies []matchesReply
	for _, cred := range creds {
		if err := c.takeRateToken(); err != nil {
			return out, err
		}
		reply := matchesReply{cred: cred, asked: c.now()}
		reply.list, reply.failure = c.client.Matches(c.ctx, cred.Identity, cred.AgentID)
		if reply.failure != nil && c.ctx.Err() != nil {
			return out, c.ctx.Err()
		}
		replies = append(replies, reply)
	}
	err = c.commit(func(tx *store.Tx) error {
		for _, reply := range replies {
			part, err := c.applyMatches(tx, reply)
			if err != nil {
				return err
			}
			out.add(part)
		}
		return c.presentProposals(in, &out)
	})
	return out, err
}

// applyMatches stores a reply, and returns the account's list. In an outage that is the last one, marked stale.
func (c *call) applyMatches(tx *store.Tx, reply matchesReply) (Proposals, error) {
	if err := account.RecordAnswer(tx, c.author(), reply.cred, "", reply.failure); err != nil {
		return Proposals{}, err
	}
	if reply.failure == nil {
		row := store.Proposals{Account: reply.cred.Account, CheckedAt: reply.asked, List: reply.list}
		return Proposals{Proposals: row.List, CheckedAt: row.CheckedAt}, c.author().SaveProposals(tx, row)
	}
	failure := failAfterCommit{errcode.FromService(reply.failure)}
	if reply.failure.RefusesKey() { // the key is now paused, and the list stays for the account's other keys
		return Proposals{}, failure
	}
	if reply.failure.Denies() { // only the list's absence keeps a later call from hiding this
		if err := c.author().ForgetProposals(tx, reply.cred.Account); err != nil {
			return Proposals{}, err
		}
		return Proposals{}, failure
	}
	last, err := storedProposals(tx, reply.cred.Account)
	if err != nil {
		return Proposals{}, err
	}
	if last.CheckedAt == "" || reply.cred.Refused() {
		return Proposals{}, failure
	}
	last.Stale = true
	return last, nil
}
