//! Times and durations, with Go's layouts. The local zone is UTC, so that output does not depend on the machine.

use std::time::UNIX_EPOCH;

use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

use super::{Function, derives, ok};
use crate::{Data, Engine, Object, Result, Value, fail, foreign};

pub(super) const FUNCTIONS: &[Function] = &[
    derives("now", 0, 0, |e, _| now(e)),
    derives("date", 2, 2, |e, a| date(e, a[0].str()?, &a[1], "UTC")),
    derives("dateInZone", 3, 3, |e, a| date(e, a[0].str()?, &a[1], a[2].str()?)),
    derives("htmlDate", 1, 1, |e, a| date(e, "2006-01-02", &a[0], "UTC")),
    derives("htmlDateInZone", 2, 2, |e, a| date(e, "2006-01-02", &a[0], a[1].str()?)),
    derives("unixEpoch", 1, 1, |_, a| ok((Time::of(&a[0])?.nanos() / SECOND).to_string())),
    derives("dateModify", 2, 2, |_, a| Time::of(&a[1])?.plus(parse_duration(a[0].str()?).unwrap_or(0))),
    derives("mustDateModify", 2, 2, |_, a| Time::of(&a[1])?.plus(parse_duration(a[0].str()?)?)),
    derives("toDate", 2, 2, |_, a| parse_time(a[0].str()?, a[1].str()?).or_else(|_| at(YEAR_ONE * SECOND))),
    derives("mustToDate", 2, 2, |_, a| parse_time(a[0].str()?, a[1].str()?)),
    derives("ago", 1, 1, |e, a| ok(duration((since(e, &a[0])? + SECOND / 2).div_euclid(SECOND)))),
    derives("duration", 1, 1, |_, a| match &a[0].data {
        Data::Str(text) => ok(duration(text.parse::<i64>().unwrap_or(0).into())),
        Data::Int64(seconds) => ok(duration((*seconds).into())),
        _ => ok("0s"),
    }),
    derives("durationRound", 1, 1, round_duration),
];

const SECOND: i128 = 1_000_000_000;
/// Go's zero time, in seconds from 1970.
const YEAR_ONE: i128 = -62_135_596_800;

/// The elements of Go's layouts, longer ones first, with their `strftime` forms for writing and reading.
#[rustfmt::skip]
const ELEMENTS: &[(&str, &str, &str)] = &[
    ("January", "%B", "%B"), ("Jan", "%b", "%b"), ("Monday", "%A", "%A"), ("Mon", "%a", "%a"), ("MST", "%Z", "UTC"),
    ("2006", "%Y", "%Y"), ("_2006", "_%Y", "_%Y"), ("002", "%j", "%j"), ("01", "%m", "%m"), ("02", "%d", "%d"),
    ("03", "%I", "%I"), ("04", "%M", "%M"), ("05", "%S", "%S%.f"), ("06", "%y", "%y"), ("15", "%H", "%H"),
    ("_2", "%e", "%e"), ("1", "%-m", "%m"), ("2", "%-d", "%d"), ("3", "%-I", "%I"), ("4", "%-M", "%M"),
    ("5", "%-S", "%S"), ("PM", "%p", "%p"), ("pm", "%P", "%p"), ("-07:00", "%:z", "%:z"), ("-0700", "%z", "%z"),
    ("-07", "%:::z", "%:::z"), ("Z07:00", "%:z", "%:z"), ("Z0700", "%z", "%z"), ("Z07", "%:::z", "%:::z"),
    (".000000000", ".%9f", ""), (".000000", ".%6f", ""), (".000", ".%3f", ""), (".999999999", "%.f", ""),
    (".999999", "%.f", ""), (".999", "%.f", ""), ("%", "%%", "%%"),
];

/// A layout in `strftime`'s notation. `zulu` says that the offset is zero, which `Z07:00` writes as `Z`.
fn translate(mut layout: &str, reading: bool, zulu: bool) -> String {
    let mut out = String::new();
    while let Some(c) = layout.chars().next() {
        let digit_follows = |name: &str| layout[name.len()..].starts_with(|c: char| c.is_ascii_digit());
        let found = ELEMENTS.iter().find(|(name, ..)| layout.starts_with(name) && !(c == '.' && digit_follows(name)));
        match found {
            Some(_) if c == 'Z' && zulu => out.push('Z'),
            Some((_, write, read)) => out.push_str(if reading { read } else { write }),
            None => out.push(c),
        }
        layout = &layout[found.map_or(c.len_utf8(), |element| element.0.len())..];
    }
    out
}

struct Time(ZonedDateTime);

impl Time {
    fn of(value: &Value) -> Result<&Time> {
        value.downcast().map_or_else(|| value.mismatch("time.Time"), Ok)
    }

    fn nanos(&self) -> i128 {
        self.0.timestamp().as_nanosecond()
    }

    fn plus(&self, nanos: i128) -> Result<Value> {
        let then = Timestamp::from_nanosecond(self.nanos().saturating_add(nanos)).map_err(foreign)?;
        Ok(Value::object(Time(then.to_zoned_datetime(self.0.time_zone().clone()))))
    }

    /// As in Go, a day past the end of the new month runs over into the next.
    fn add_date(&self, years: i64, months: i64, days: i64) -> Result<Value> {
        let first = self.0.date().first_of_month();
        let months = jiff::Span::new().try_months(years.saturating_mul(12).saturating_add(months)).map_err(foreign)?;
        let shift = first.duration_until(first.checked_add(months).map_err(foreign)?);
        self.plus(shift.as_nanos() + i128::from(days) * 86400 * SECOND)
    }

    fn format(&self, layout: &str) -> Result<String> {
        let format = translate(layout, false, self.0.offset().seconds() == 0);
        jiff::fmt::strtime::format(format, &self.0).map_err(foreign)
    }
}

impl Object for Time {
    fn type_name(&self) -> &'static str {
        "time.Time"
    }

    fn member(&self, name: &str, arguments: &[Value]) -> Option<Result<Value>> {
        let nanos = self.nanos();
        Some(match (name, arguments) {
            ("Unix", []) => ok(nanos.div_euclid(SECOND) as i64),
            ("UnixMilli", []) => ok((nanos / 1_000_000) as i64),
            ("UnixMicro", []) => ok((nanos / 1000) as i64),
            ("UnixNano", []) => ok(nanos as i64),
            ("UTC" | "Local", []) => at(nanos),
            ("IsZero", []) => ok(nanos == YEAR_ONE * SECOND),
            ("Year", []) => ok(Value::int(self.0.year().into())),
            ("YearDay", []) => ok(Value::int(self.0.day_of_year().into())),
            ("Day", []) => ok(Value::int(self.0.day().into())),
            ("Hour", []) => ok(Value::int(self.0.hour().into())),
            ("Minute", []) => ok(Value::int(self.0.minute().into())),
            ("Second", []) => ok(Value::int(self.0.second().into())),
            ("Month", []) => self.format("January").map(Value::from),
            ("Weekday", []) => self.format("Monday").map(Value::from),
            ("String", []) => ok(self.display()),
            ("Format", [layout]) => layout.str().and_then(|layout| self.format(layout)).map(Value::from),
            ("Add", [span]) => Duration::of(span).and_then(|span| self.plus(span)),
            ("AddDate", [years, months, days]) => {
                years.as_int().and_then(|years| self.add_date(years, months.as_int()?, days.as_int()?))
            }
            ("Sub", [other]) => Time::of(other).map(|other| Value::object(Duration(nanos - other.nanos()))),
            ("Before", [other]) => Time::of(other).map(|other| (nanos < other.nanos()).into()),
            ("After", [other]) => Time::of(other).map(|other| (nanos > other.nanos()).into()),
            ("Equal", [other]) => Time::of(other).map(|other| (nanos == other.nanos()).into()),
            _ => return None,
        })
    }

    fn plain(&self) -> Value {
        self.format("2006-01-02T15:04:05.999999999Z07:00").unwrap_or_default().into()
    }

    fn display(&self) -> String {
        self.format("2006-01-02 15:04:05.999999999 -0700 MST").unwrap_or_default()
    }
}

/// Nanoseconds.
struct Duration(i128);

impl Duration {
    fn of(value: &Value) -> Result<i128> {
        value.downcast::<Duration>().map_or_else(|| value.as_int().map(i128::from), |duration| Ok(duration.0))
    }
}

impl Object for Duration {
    fn type_name(&self) -> &'static str {
        "time.Duration"
    }

    fn kind(&self) -> &'static str {
        "int64"
    }

    fn member(&self, name: &str, _: &[Value]) -> Option<Result<Value>> {
        let seconds = self.0 as f64 / 1e9;
        Some(match name {
            "Hours" => ok(seconds / 3600.0),
            "Minutes" => ok(seconds / 60.0),
            "Seconds" => ok(seconds),
            "Milliseconds" => ok((self.0 / 1_000_000) as i64),
            "Microseconds" => ok((self.0 / 1000) as i64),
            "Nanoseconds" => Ok(self.plain()),
            "String" => ok(self.display()),
            _ => return None,
        })
    }

    fn plain(&self) -> Value {
        (self.0 as i64).into()
    }

    fn display(&self) -> String {
        let (sign, size) = (if self.0 < 0 { "-" } else { "" }, self.0.abs());
        let in_units = |size: i128, unit: i128| size as f64 / unit as f64;
        let (hours, minutes, seconds) =
            (size / SECOND / 3600, size / SECOND / 60 % 60, in_units(size % (60 * SECOND), SECOND));
        match size {
            1..1000 => format!("{sign}{size}ns"),
            1000..1_000_000 => format!("{sign}{}µs", in_units(size, 1000)),
            1_000_000..SECOND => format!("{sign}{}ms", in_units(size, 1_000_000)),
            _ if hours > 0 => format!("{sign}{hours}h{minutes}m{seconds}s"),
            _ if minutes > 0 => format!("{sign}{minutes}m{seconds}s"),
            _ => format!("{sign}{seconds}s"),
        }
    }
}

fn at(nanos: i128) -> Result<Value> {
    Ok(Value::object(Time(Timestamp::from_nanosecond(nanos).map_err(foreign)?.to_zoned_datetime(TimeZone::UTC))))
}

fn now(engine: &mut Engine<'_>) -> Result<Value> {
    let nanos = engine.generate_text("now", &[], |engine| {
        Ok(engine.host.now().duration_since(UNIX_EPOCH).map_err(foreign)?.as_nanos().to_string())
    })?;
    Ok(nanos.with(at(nanos.str()?.parse().map_err(foreign)?)?))
}

/// A time or a count of seconds. Sprig takes anything else for the present.
fn moment(engine: &mut Engine<'_>, value: &Value) -> Result<Value> {
    match value.data {
        Data::Int(seconds) | Data::Int64(seconds) => at(i128::from(seconds) * SECOND),
        _ if value.downcast::<Time>().is_some() => Ok(value.clone()),
        _ => now(engine),
    }
}

fn date(engine: &mut Engine<'_>, layout: &str, value: &Value, zone: &str) -> Result<Value> {
    let time = moment(engine, value)?;
    let zone =
        if matches!(zone, "" | "UTC" | "Local") { TimeZone::UTC } else { TimeZone::get(zone).unwrap_or(TimeZone::UTC) };
    Ok(time.with(Time(Time::of(&time)?.0.timestamp().to_zoned_datetime(zone)).format(layout)?))
}

fn since(engine: &mut Engine<'_>, value: &Value) -> Result<i128> {
    let (then, now) = (moment(engine, value)?, now(engine)?);
    Ok(Time::of(&now)?.nanos() - Time::of(&then)?.nanos())
}

fn parse_time(layout: &str, text: &str) -> Result<Value> {
    let parts = BrokenDownTime::parse(translate(layout, true, text.ends_with('Z')), text).map_err(foreign)?;
    let date = jiff::civil::Date::new(parts.year().unwrap_or(0), parts.month().unwrap_or(1), parts.day().unwrap_or(1));
    let time = date.map_err(foreign)?.to_datetime(parts.to_time().map_err(foreign)?);
    let zone = parts.offset().map_or(TimeZone::UTC, TimeZone::fixed);
    Ok(Value::object(Time(time.to_zoned_datetime(zone).map_err(foreign)?)))
}

fn parse_duration(text: &str) -> Result<i128> {
    let (mut rest, mut total) = (text.strip_prefix(['+', '-']).unwrap_or(text), 0i128);
    if rest == "0" {
        return Ok(0);
    }
    let numeric = |c: char| c.is_ascii_digit() || c == '.';
    loop {
        let (number, after) = rest.split_at(rest.find(|c| !numeric(c)).unwrap_or(rest.len()));
        let (unit, after) = after.split_at(after.find(numeric).unwrap_or(after.len()));
        let scale = match unit {
            "ns" => 1.0,
            "us" | "µs" | "μs" => 1e3,
            "ms" => 1e6,
            "s" => 1e9,
            "m" => 60e9,
            "h" => 3600e9,
            _ => return fail("invalid duration"),
        };
        total = total.saturating_add((number.parse::<f64>().map_err(foreign)? * scale).round() as i128);
        rest = after;
        if rest.is_empty() {
            return Ok(if text.starts_with('-') { -total } else { total });
        }
    }
}

fn duration(seconds: i128) -> String {
    Duration(seconds * SECOND).display()
}

fn round_duration(engine: &mut Engine<'_>, a: &[Value]) -> Result<Value> {
    let nanos = match &a[0].data {
        Data::Str(text) => parse_duration(text).unwrap_or(0),
        Data::Int64(nanos) => i128::from(*nanos),
        Data::Object(_) => since(engine, &a[0])?,
        _ => 0,
    };
    let units = [(365 * 86400, "y"), (30 * 86400, "mo"), (86400, "d"), (3600, "h"), (60, "m"), (1, "s")];
    let unit = units.into_iter().find(|unit| nanos.abs() > unit.0 * SECOND);
    ok(unit.map_or("0s".to_owned(), |(seconds, name)| format!("{}{name}", nanos.abs() / (seconds * SECOND))))
}
