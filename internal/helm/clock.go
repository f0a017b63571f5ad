package helm

import "time"

// The clock has a stand-in too, with two readings that differ in every part.
// The machine's time zone is taken to be UTC.

func (c callback) clock(function string) time.Time {
	if c.flipped(function) {
		return time.Date(2198, time.October, 23, 18, 41, 52, 987654321, time.UTC)
	}
	return time.Date(2025, time.March, 6, 5, 6, 7, 123456789, time.UTC)
}

// instant reads a date as sprig does, which takes anything unknown for now.
func (c callback) instant(function string, date any) time.Time {
	switch date := date.(type) {
	case time.Time:
		return date
	case *time.Time:
		return *date
	case int64:
		return time.Unix(date, 0)
	case int:
		return time.Unix(int64(date), 0)
	case int32:
		return time.Unix(int64(date), 0)
	}
	return c.clock(function)
}

func (c callback) format(function, layout string, date any, zone string) string {
	location, err := time.LoadLocation(zone)
	if err != nil || zone == "Local" {
		location = time.UTC
	}
	return c.instant(function, date).In(location).Format(layout)
}

func (c callback) Now() time.Time                      { return c.clock("now") }
func (c callback) Date(layout string, date any) string { return c.format("date", layout, date, "UTC") }
func (c callback) HtmlDate(date any) string            { return c.format("htmlDate", time.DateOnly, date, "UTC") } //nolint:revive,staticcheck // named after the function

func (c callback) DateInZone(layout string, date any, zone string) string {
	return c.format("dateInZone", layout, date, zone)
}

func (c callback) Date_in_zone(layout string, date any, zone string) string { //nolint:revive,staticcheck // named after the function
	return c.format("date_in_zone", layout, date, zone)
}

func (c callback) HtmlDateInZone(date any, zone string) string { //nolint:revive,staticcheck // named after the function
	return c.format("htmlDateInZone", time.DateOnly, date, zone)
}

func (c callback) Ago(date any) string {
	return c.clock("ago").Sub(c.instant("ago", date)).Round(time.Second).String()
}

func (c callback) DurationRound(duration any) string {
	if date, ok := duration.(time.Time); ok {
		duration = int64(c.clock("durationRound").Sub(date))
	}
	return original[func(any) string]("durationRound")(duration)
}

func (c callback) ToDate(layout, text string) time.Time {
	date, _ := c.MustToDate(layout, text)
	return date
}

func (callback) MustToDate(layout, text string) (time.Time, error) {
	return time.ParseInLocation(layout, text, time.UTC)
}
