//! Numbers and names as sentences need them.

pub use lithoscope_photos::text::{counted, some_of};

/// A whole percentage that never rounds to 0% or 100%, since those read as certainties.
pub fn percent(share: impl Into<f64>) -> String {
    match share.into() * 100.0 {
        value if value > 0.0 && value <= 0.5 => "<1%".to_owned(),
        value if (99.5..100.0).contains(&value) => ">99%".to_owned(),
        value => format!("{value:.0}%"),
    }
}

/// A score to two decimals, or a dash where there is none.
pub fn score(value: impl Into<Option<f64>>) -> String {
    value
        .into()
        .map_or("–".to_owned(), |value| format!("{value:.2}"))
}

/// A difference to two decimals, with its sign unless it rounds to zero.
pub fn signed(value: impl Into<f64>) -> String {
    match format!("{:+.2}", value.into()) {
        text if text.ends_with("0.00") => "0.00".to_owned(),
        text => text.replace('-', "−"),
    }
}

/// A length of time, in the one unit that suits it.
pub fn duration(seconds: f64) -> String {
    match seconds {
        ..10.0 => format!("{seconds:.1} s"),
        ..120.0 => format!("{seconds:.0} s"),
        ..7200.0 => format!("{:.0} min", seconds / 60.0),
        ..172_800.0 => format!("{:.1} h", seconds / 3600.0),
        _ => format!("{:.1} days", seconds / 86_400.0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_certainty_reads_as_certainty() {
        assert_eq!(
            [0.0, 0.004, 0.856, 0.996, 1.0].map(percent),
            ["0%", "<1%", "86%", ">99%", "100%"]
        );
    }
}
