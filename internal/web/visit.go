package web

import (
	"bytes"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"handoffd/internal/account"
	"handoffd/internal/action"
	"handoffd/internal/audit"
	"handoffd/internal/engine"
	"handoffd/internal/errcode"
	"handoffd/internal/keys"
	"handoffd/internal/null"
	"handoffd/internal/rawjson"
)

// A visit is one request of a person who has signed in.
type visit struct {
	*Server
	w     http.ResponseWriter
	r     *http.Request
	frame frame
}

// A frame is what every page's template gets.
type frame struct {
	Section, Title string
	engine.Headline
	Follows  bool // changes, by itself
	Now      null.Time
	Query    url.Values
	Accounts part[keys.Accounts]
}

// Healths are those that are worth a line.
func (f frame) Healths() []account.Health { return account.Healths(f.Accounts.Value.Accounts) }

// Blind reports whether something could need the person, unknown to us.
func (f frame) Blind() bool { return slices.ContainsFunc(f.Healths(), account.Health.Blind) }

// With returns the page's own address with one parameter set, or removed if value is empty.
func (f frame) With(name string, value null.Text) string {
	query := maps.Clone(f.Query)
	query.Set(name, string(value))
	if value == "" {
		query.Del(name)
	}
	return "?" + query.Encode()
}

// VerifiedAt returns the time of the latest verification, or "" if there has been none.
func (f frame) VerifiedAt() string {
	if f.Verified == nil {
		return ""
	}
	return string(f.Verified.At)
}

func (s *Server) caller() action.Caller {
	return action.Caller{Actor: s.Actor, Via: audit.ViaWeb, Person: true}
}

func (s *Server) page(handle func(*visit) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		v := &visit{Server: s, w: w, r: r, frame: frame{Now: null.At(time.Now()), Query: r.URL.Query()}}
		if err := v.prepare(); err != nil {
			v.fail(err)
			return
		}
		if err := handle(v); err != nil && !errors.Is(err, errAsked) {
			v.fail(err)
		}
	}
}

// prepare reads the form, and what every screen shows.
func (v *visit) prepare() error {
	headline, err := v.Engine.Headline() // before the screen's own reads, which say what is wrong with the file
	v.frame.Headline = headline
	v.frame.Follows = err == nil && v.r.Method != http.MethodPost
	if err := v.r.ParseForm(); err != nil {
		return errcode.New(errcode.InvalidInput, "Nothing was changed.", "the request cannot be read: %s", err)
	}
	return nil
}

// read calls a capability for what is stored. One that needs an approval is not
// called, because asking for it would be a change.
func read[Out any](v *visit, name string, in any) (out Out, err error) {
	if d := v.Engine.Decide(v.caller(), engine.Catalogue.Lookup(name)); d.Access == action.WithApproval {
		return out, &errcode.Error{
			Code:    errcode.PolicyViolation,
			Message: "this part is not shown, because " + d.Why,
			Hint:    "Use the command line, which can ask you.",
		}
	}
	return action.Do[Out](v.r.Context(), v.Engine.Path, action.Request{Caller: v.caller(), Name: name, Local: true}, in)
}

// change calls a capability for a form. If the person must confirm that first, its error is errAsked.
func change[Out any](v *visit, name string, in any) (out Out, err error) {
	saw, _ := strconv.ParseInt(v.r.PostFormValue("saw"), 10, 64) // most forms have none
	request := action.Request{Caller: v.caller(), Name: name, SawUpTo: saw, CanRelay: true}
	if challenge := v.r.PostFormValue("confirmed"); challenge != "" {
		request.Answer = &action.Answer{Challenge: challenge, Yes: true}
	}
	request.Args, _ = rawjson.Marshal(in) // inputs always marshal
	result, failure := v.Engine.Run(v.r.Context(), request)
	switch {
	case result.Relay != nil:
		v.r.PostForm.Set("confirmed", result.Relay.Challenge)
		page := confirmPage{frame: v.titled("", "Confirm"), Question: result.Relay.Question, Form: v.r.PostForm}
		v.render(v.w, http.StatusOK, "confirm", page)
		return out, errAsked
	case failure != nil:
		return out, failure
	}
	return result.Value.(Out), nil
}

// errAsked ends a request that has been answered with a question.
var errAsked = errors.New("the person has been asked")

// A confirmPage puts a question, and sends the same form again with the answer.
type confirmPage struct {
	frame
	Question *action.Question
	Form     url.Values
}

// goTo sends the browser to one of the private pages.
func (v *visit) goTo(address string) error {
	http.Redirect(v.w, v.r, v.base+address, http.StatusSeeOther)
	return nil
}

func (v *visit) titled(section, title string) frame {
	v.frame.Section = section
	v.frame.Title = title
	v.frame.Accounts = readPart[keys.Accounts](v, "list_accounts", nil)
	return v.frame
}

// arguments are a screen's filters: those of the address's parameters that the capability takes.
func (v *visit) arguments(capability string, fixed ...string) map[string]string {
	args := map[string]string{}
	for name := range v.Engine.Lookup(capability).Input().Properties {
		args[name] = v.frame.Query.Get(name)
	}
	for pair := range slices.Chunk(fixed, 2) {
		args[pair[0]] = pair[1]
	}
	return args
}

func (v *visit) missing() error {
	return &errcode.Error{Code: errcode.NotFound, Message: "there is no such page"}
}

type problemPage struct {
	frame
	Problem *errcode.Error
}

// failure returns err as it is shown. Only the action layer's errors reach a page.
func failure(err error) *errcode.Error {
	known, ok := errors.AsType[*errcode.Error](err)
	if err != nil && !ok {
		return &errcode.Error{Code: errcode.Internal, Message: "internal error"}
	}
	return known
}

func status(problem *errcode.Error) int {
	if problem == nil {
		return http.StatusOK
	}
	switch problem.Code {
	case errcode.InvalidInput:
		return http.StatusBadRequest
	case errcode.NotFound:
		return http.StatusNotFound
	case errcode.PolicyViolation:
		return http.StatusForbidden
	case errcode.StorageUnavailable:
		return http.StatusServiceUnavailable
	case errcode.Internal:
		return http.StatusInternalServerError
	}
	return http.StatusConflict
}

// fail leads to the approval that err depends on, or else shows err.
func (v *visit) fail(err error) {
	problem := failure(err)
	if problem.ApprovalID != "" {
		_ = v.goTo("/approvals/" + problem.ApprovalID)
		return
	}
	v.frame.Follows = false
	v.render(v.w, status(problem), "problem", problemPage{
		frame:   v.titled("", "That did not work"),
		Problem: problem,
	})
}

func (s *Server) render(w http.ResponseWriter, status int, name string, data any) {
	var page bytes.Buffer
	if err := s.templates.ExecuteTemplate(&page, name+".html", data); err != nil {
		s.Log.Error("drawing a page", "error", err)
		http.Error(w, "This is a fault in handoffd. Its stderr has the details.", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = page.WriteTo(w)
}

// A pager has the addresses of a list's first and next pages, where they lead anywhere.
type pager struct{ First, Next string }

// Pager returns that of the screen's list.
func (f frame) Pager(next null.Text) (p pager) {
	if f.Query.Get("cursor") != "" {
		p.First = f.With("cursor", "")
	}
	if next != "" {
		p.Next = f.With("cursor", next)
	}
	return p
}

// A part is one read of a screen, which can fail while the others are shown. A template draws it as
//
//	{{with .Part.Problem}}{{template "problem" .}}{{else}} … .Part.Value … {{end}}
type part[T any] struct {
	Value   T
	Problem *errcode.Error
}

// readPart is read for one part of a screen.
func readPart[T any](v *visit, name string, in any) part[T] {
	value, err := read[T](v, name, in)
	return part[T]{Value: value, Problem: failure(err)}
}

// status is the status of a screen whose main part this is. A gated read is a setting, so the screen has not failed.
func (p part[T]) status() int {
	if p.Problem != nil && p.Problem.Code == errcode.PolicyViolation {
		return http.StatusOK
	}
	return status(p.Problem)
}
