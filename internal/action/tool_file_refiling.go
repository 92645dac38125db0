package action

import (
	"strconv"
	"strings"

	"handoffd/internal/account"
	"handoffd/internal/handoff"
	"handoffd/internal/null"
	"handoffd/store"
)

// mayRefile is the reason for an approval. The agent reads it, so it names nothing of the other account.
const mayRefile = "It may repeat a need that was filed with another key, which may be this same agent's, " +
	"so it could be charged twice. `handoffd approve ID` and the web page show a person that need."

// A Lookalike is an open need of another account that a filing may repeat.
type Lookalike struct {
	account.OpenNeed
	AccountLabel string `json:"-"`
	Merge        string `json:"merge" desc:"The command that joins the two accounts, if they are one agent"`
}

// lookalikes returns the account's agent id, and its neighbours that have open
// needs which cannot be ruled out as twins of need, each with only those needs.
func lookalikes(tx *store.Tx, accountID string, need handoff.Need) (null.Text, []account.Neighbour, error) {
	own, err := tx.Accounts(accountID)
	if err != nil {
		return "", nil, err
	}
	if len(own) != 1 {
		return "", nil, nil
	}
	others, err := account.Neighbours(tx, own[0].URL, accountID)
	if err != nil {
		return "", nil, err
	}
	var found []account.Neighbour
	for _, other := range others {
		closest, err := closestOpen(tx, other.ID, need)
		if err != nil {
			return "", nil, err
		}
		other.Open = nil
		for _, h := range closest {
			other.Open = append(other.Open, *h)
		}
		if len(other.Open) > 0 {
			found = append(found, other)
		}
	}
	return own[0].AgentID, found, nil
}

// askAboutNeighbours asks the service about each account that has a need like
// this one. It runs before the filing's transaction, which must not wait for the network.
func (c *call) askAboutNeighbours(in *FileInput) error {
	var agentID null.Text
	var others []account.Neighbour
	err := c.store.Read(func(tx *store.Tx) (err error) {
		agentID, others, err = lookalikes(tx, c.account, in.need)
		return err
	})
	if err != nil {
		return err
	}
	if len(others) == 0 {
		return nil
	}
	if in.DryRun { // a real filing takes its token when it is sent
		if err := c.takeRateToken(); err != nil {
			return err
		}
	}
	id := c.own.Identity
	id.AgentID = string(agentID)
	c.sameAgent = map[string]bool{}
	for _, other := range others {
		c.sameAgent[other.ID] = c.keys.MayBeSameAgent(c.ctx, id, other)
	}
	return c.ctx.Err()
}

// raiseIfRefiling asks for a person if need may repeat one of an account that may
// be the same agent. The caller cannot read that need, so no argument answers for it.
func (c *call) raiseIfRefiling(tx *store.Tx, need handoff.Need) error {
	agentID, others, err := lookalikes(tx, c.account, need)
	if err != nil {
		return err
	}
	for _, other := range others {
		maySame, asked := c.sameAgent[other.ID]
		if !asked { // its need has only just been filed
			maySame = account.AgentIDsAllowSame(agentID, other.AgentID)
		}
		if maySame && !strings.Contains(c.reason, mayRefile) {
			c.raise(sentences(c.reason, mayRefile))
		}
	}
	return nil
}

// showLookalikes returns, for a person only, the needs of other accounts that a draft awaiting approval may repeat.
func (c *call) showLookalikes(tx *store.Tx, a *handoff.Approval, draft *handoff.Handoff) ([]Lookalike, error) {
	if !c.Person || draft == nil || draft.State != handoff.Draft || a.StateAt(c.now()) != handoff.Requested {
		return nil, nil
	}
	agentID, others, err := lookalikes(tx, a.Account, draft.Need)
	if err != nil {
		return nil, err
	}
	var likely, unlikely []Lookalike
	for _, other := range others {
		for _, need := range account.OpenNeeds(other.Open, c.Person, c.now()) {
			lookalike := Lookalike{
				OpenNeed:     need,
				AccountLabel: strconv.Quote(other.Label),
				Merge:        account.MergeCommand(a.Account, other.ID),
			}
			if account.AgentIDsAllowSame(agentID, other.AgentID) {
				likely = append(likely, lookalike)
			} else {
				unlikely = append(unlikely, lookalike)
			}
		}
	}
	if len(likely) == 0 && strings.Contains(a.Reason, mayRefile) { // the service contradicted the agent ids
		return unlikely, nil
	}
	return likely, nil
}
