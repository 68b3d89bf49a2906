package service

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"
	_ "time/tzdata" // a container or Windows may have no zones

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	"github.com/robfig/cron/v3"

	"github.com/bridle-agent/bridle/internal/store"
)

// ScheduleSpec says what to run and when.
type ScheduleSpec struct {
	Name     string     `json:"name" maxLength:"200"`
	Cron     string     `json:"cron" doc:"Five fields from the minute on, six from the second on, or such as @daily." example:"0 9 * * 1-5"`
	TimeZone string     `json:"time_zone,omitempty" doc:"Such as Asia/Shanghai. By default UTC."`
	Paused   bool       `json:"paused,omitempty"`
	FromRun  string     `json:"from_run,omitempty" doc:"Takes the job from this run: its recipe, if it has one. Of run, only notify then counts."`
	Run      Submission `json:"run,omitzero" required:"false"`
}

// Schedule is shown without its files and the credentials of its webhooks.
type Schedule struct {
	ID string `json:"schedule_id"`
	ScheduleSpec
	Next time.Time   `json:"next,omitzero"`
	Last *RunSummary `json:"last,omitempty"`
}

type storedSchedule struct {
	ScheduleSpec
	Info RunInfo // of its runs, as when it was saved
}

const schedules shelf[storedSchedule] = "schedule"

// times reads the cron line, and also returns it as the engine wants it.
func (spec ScheduleSpec) times() (times cron.Schedule, line string, err error) {
	zone := cmp.Or(spec.TimeZone, "UTC")
	if _, err := time.LoadLocation(zone); err != nil || zone == "Local" || strings.ContainsAny(zone, " \t") {
		return nil, "", refuse(ErrInvalid, "%.60q is no time zone; give one like Europe/Berlin", zone)
	}
	fields := strings.Fields(spec.Cron)
	switch len(fields) {
	case 5, 6:
		fields[len(fields)-1] = sundayAsZero(fields[len(fields)-1])
	case 1:
	default:
		return nil, "", refuse(ErrInvalid, "%.60q is no cron line; give five fields from the minute on, as in \"0 9 * * 1-5\"", spec.Cron)
	}
	if line = strings.Join(fields, " "); len(fields) == 5 {
		line = "0 " + line
	}
	if strings.HasPrefix(line, "@every") || strings.Contains(line, "=") || len(line) > maxKeyBytes { // each node would count from its own start
		return nil, "", refuse(ErrInvalid, "%.60q is no cron line; give one like \"*/15 * * * *\", and the zone as time_zone", spec.Cron)
	}
	times, err = cron.NewParser(cron.Second | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor).Parse("CRON_TZ=" + zone + " " + line)
	switch {
	case err != nil:
		return nil, "", refuse(ErrInvalid, "%.60q is no cron line (%v); give one like \"0 9 * * 1-5\"", spec.Cron, err)
	case times.Next(time.Now()).IsZero():
		return nil, "", refuse(ErrInvalid, "the time %.60q never comes", spec.Cron)
	}
	return times, line, nil
}

// sundayAsZero respells weekdays for the library, which has no day 7.
func sundayAsZero(weekdays string) string {
	days := strings.Split(weekdays, ",")
	for i, day := range days {
		if from, toSunday := strings.CutSuffix(day, "-7"); day == "7" {
			days[i] = "0"
		} else if toSunday {
			days[i] = from + "-6,0"
		}
	}
	return strings.Join(days, ",")
}

// ScheduleChange holds what is to change. The rest stays, the job and its webhooks too.
type ScheduleChange struct {
	Name     string `json:"name,omitempty" maxLength:"200"`
	Cron     string `json:"cron,omitempty"`
	TimeZone string `json:"time_zone,omitempty"`
	Paused   *bool  `json:"paused,omitempty"`
}

// PutSchedule replaces a schedule, or creates one if id is empty.
func (s *Service) PutSchedule(ctx context.Context, tenant, id string, spec ScheduleSpec) (_ Schedule, err error) {
	if id == "" {
		id = store.NewID(time.Now())
	} else if _, err := schedules.get(ctx, s, tenant, id); err != nil {
		return Schedule{}, err
	}
	if spec.FromRun != "" {
		hooks := spec.Run.Notify
		if spec.Run, err = s.jobOf(ctx, tenant, spec.FromRun); err != nil {
			return Schedule{}, unknown(err)
		}
		spec.FromRun, spec.Run.Notify = "", hooks
	}
	info, err := s.check(ctx, tenant, spec.Run)
	if err != nil {
		return Schedule{}, err
	}
	return s.saveSchedule(ctx, tenant, id, storedSchedule{spec, info})
}

// jobOf returns the submission that would do a run again, with no model if it can.
func (s *Service) jobOf(ctx context.Context, tenant, id string) (Submission, error) {
	recipe, err := s.RunRecipe(ctx, tenant, id)
	if err != nil && !errors.Is(err, ErrConflict) {
		return Submission{}, err
	}
	sub, err := s.submission(ctx, s.db, id)
	if recipe != "" && sub.Task != "" {
		sub.Task, sub.Recipe, sub.URL, sub.Schema = "", recipe, "", nil
	}
	return sub, err
}

// ChangeSchedule renames, moves or pauses a schedule.
func (s *Service) ChangeSchedule(ctx context.Context, tenant, id string, c ScheduleChange) (Schedule, error) {
	item, err := schedules.get(ctx, s, tenant, id)
	if err != nil {
		return Schedule{}, err
	}
	spec := &item.value.ScheduleSpec
	spec.Name, spec.Cron, spec.TimeZone = cmp.Or(c.Name, spec.Name), cmp.Or(c.Cron, spec.Cron), cmp.Or(c.TimeZone, spec.TimeZone)
	spec.Paused = *cmp.Or(c.Paused, &spec.Paused)
	return s.saveSchedule(ctx, tenant, id, item.value)
}

// saveSchedule gives the engine the times even of one that is paused: tick looks at that.
func (s *Service) saveSchedule(ctx context.Context, tenant, id string, schedule storedSchedule) (Schedule, error) {
	_, line, err := schedule.times()
	if err != nil {
		return Schedule{}, err
	}
	item, err := schedules.put(ctx, s, tenant, id, schedule)
	if err != nil {
		return Schedule{}, err
	}
	err = dbos.ApplySchedules(s.engine, []dbos.ScheduleSpec{{
		ScheduleName: id, Schedule: line, CronTimezone: cmp.Or(schedule.TimeZone, "UTC"), WorkflowName: scheduleJob, Context: [2]string{tenant, id},
	}})
	if err != nil {
		return Schedule{}, err
	}
	return s.showSchedule(ctx, tenant, item)
}

func (s *Service) showSchedule(ctx context.Context, tenant string, item shelved[storedSchedule]) (Schedule, error) {
	shown := Schedule{ID: item.name, ScheduleSpec: item.value.ScheduleSpec}
	shown.Run.Notify = convert(shown.Run.Notify, func(w Webhook) Webhook { return Webhook{URL: w.target().String(), Format: w.Format, On: w.On} })
	shown.Run.Files = nil
	if times, _, err := shown.times(); err == nil && !shown.Paused {
		shown.Next = times.Next(time.Now()).UTC()
	}
	runs, _, err := s.Runs(ctx, tenant, RunFilter{Schedule: item.name, Limit: 1})
	if len(runs) > 0 {
		shown.Last = &runs[0]
	}
	return shown, err
}

// Schedule returns a schedule.
func (s *Service) Schedule(ctx context.Context, tenant, id string) (Schedule, error) {
	item, err := schedules.get(ctx, s, tenant, id)
	if err != nil {
		return Schedule{}, err
	}
	return s.showSchedule(ctx, tenant, item)
}

// Schedules lists a tenant's schedules, oldest first.
func (s *Service) Schedules(ctx context.Context, tenant string) ([]Schedule, error) {
	items, err := schedules.list(ctx, s, tenant)
	list := make([]Schedule, len(items))
	for i := 0; i < len(items) && err == nil; i++ {
		list[i], err = s.showSchedule(ctx, tenant, items[i])
	}
	return list, err
}

// DeleteSchedule removes a schedule. Its runs stay.
func (s *Service) DeleteSchedule(ctx context.Context, tenant, id string) error {
	if err := schedules.delete(ctx, s, tenant, id); err != nil {
		return err
	}
	return dbos.DeleteSchedule(s.engine, id)
}

// RunSchedule starts a schedule's run now, unless its last has not ended.
func (s *Service) RunSchedule(ctx context.Context, tenant, id, by string) (Run, error) {
	item, err := schedules.get(ctx, s, tenant, id)
	if err != nil {
		return Run{}, err
	}
	return s.runSchedule(ctx, tenant, item, by, "")
}

// runSchedule does not check the job again: if it has gone bad, its run fails, and someone is told.
func (s *Service) runSchedule(ctx context.Context, tenant string, item shelved[storedSchedule], by, key string) (Run, error) {
	row := store.Run{RunInfo: item.value.Info, Tenant: tenant, Key: key}
	row.Schedule, row.SubmittedBy = item.name, by
	return s.add(ctx, row, item.value.Run, nil)
}

// tick is the engine's job for one of a schedule's times.
func (s *Service) tick(ctx dbos.Context, in dbos.ScheduledWorkflowInput) error {
	whose, err := dbos.DecodeScheduleContext[[2]string](in)
	if err != nil {
		return err
	}
	tenant, id := whose[0], whose[1]
	err = s.persist(ctx, func() error {
		item, err := schedules.get(ctx, s, tenant, id)
		if errors.Is(err, ErrNotFound) { // as when its tenant was closed
			return dbos.DeleteSchedule(s.engine, id)
		}
		if err == nil && !item.value.Paused {
			_, err = s.runSchedule(ctx, tenant, item, "schedule", id+"@"+in.ScheduledTime.UTC().Format(time.RFC3339))
		}
		return err
	})
	if isRefusal(err) {
		s.cfg.Log.Info("a schedule's time was left out", "schedule", id, "reason", err)
		return nil
	}
	return err
}
