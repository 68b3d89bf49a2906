package bridle

import (
	"reflect"
	"time"

	"github.com/bridle-agent/bridle/internal/gate"
	"github.com/bridle-agent/bridle/internal/policy"
)

// Policy says where a run may go and what it may change. Its fields beat the File.
type Policy struct {
	// File is a policy file, and Role one of the roles in it.
	File, Role string
	// Sites names more hosts, such as a sign-in server: "host", "host:port" or "*.domain".
	Sites []string
	// Allow names hosts too, and closes every other.
	Allow []string
	// Writes is WritesRisky by default.
	Writes WriteMode
	// Templates are constraints, by name or file; see [Templates]. They narrow all the rest.
	Templates []string
	// MinIsolation refuses a Sandbox with a weaker level. The File's minimum holds as well.
	MinIsolation string
	// StopOnViolation ends the run at the first refusal.
	StopOnViolation bool
	// RedactForModel keeps personal data from the model, as it is kept from the
	// record. What is typed, and the result, still have the real values.
	RedactForModel bool
}

// WriteMode says which writes are held for the [Approver].
type WriteMode = policy.Mode

// The values of WriteMode.
const (
	WritesRisky = policy.RiskyWrites // those that delete, pay, approve or send, or act on several records
	WritesAsk   = policy.AskWrites   // all
	WritesDeny  = policy.DenyWrites  // none is held: all are refused
	WritesAllow = policy.AllowWrites // none
)

// Limits bound what one task may spend, and are checked before it is spent.
// A zero is the policy file's limit, or else that of [DefaultLimits].
type Limits struct {
	Steps int
	// Time stands still while a person is being asked.
	Time time.Duration
	// Tokens counts input and output together.
	Tokens int
	// CostUSD holds only where the model's price is known.
	CostUSD float64
	// Writes counts over a whole Session.
	Writes int
}

// DefaultLimits returns the limits of a run that sets none.
func DefaultLimits() Limits { return Limits(policy.DefaultLimits) }

type (
	// Approver is a func(context.Context, Approval) (Decision, error). It is given
	// one question at a time, and should return when ctx ends. An error ends the run.
	Approver = gate.Approver
	// Approval is a held request, action or host. Its text comes from pages:
	// print it with String, or escape it.
	Approval = gate.Approval
	// Decision is an approver's answer. The model is told the Reason for a refusal.
	Decision = gate.Decision

	// Question describes a request, an action, or a request and the action behind it.
	Question = policy.Question
	// Ruling is the Decision on a Question (allow, ask, deny or drop), with its
	// Reason and a Hint on how to allow it.
	Ruling = policy.Ruling
)

// The kinds of an [Approval] or a [Violation].
const (
	KindHost   = gate.KindHost
	KindAction = gate.KindAction
	KindWrite  = gate.KindWrite
	KindSecret = gate.KindSecret // never put to an approver
)

// CheckPolicy says what a run of task would do about q, without contacting any
// host. The task only names hosts, and may be zero. With a zero q, CheckPolicy
// only checks cfg.
func CheckPolicy(task Task, q Question, cfg Config) (Ruling, error) {
	settings, err := settle(cfg, task.Text, task.URL)
	if err != nil || reflect.ValueOf(q).IsZero() {
		return Ruling{}, err
	}
	return settings.policy.Explain(q)
}
