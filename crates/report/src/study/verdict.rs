//! What a study shows, in plain words.

use std::collections::HashSet;

use lithoscope_core::comparison::{Difference, Setup};

use super::Study;
use crate::trust::corrections_caution;
use crate::verdict::{UNGROUPED, Verdict};
use crate::words::{counted, percent, some_of};

pub(super) fn of(study: &Study) -> Verdict {
    let ranked = study.comparison.ranked();
    let first = ranked[0];
    let headline = match first.summary.validation_accuracy {
        _ if ranked.len() == 1 => format!("One set-up was trained: {}", first.name),
        Some(_) => format!("Best of {} in validation: {}", ranked.len(), first.name),
        None => format!("{} set-ups, side by side", ranked.len()),
    };
    let mut outlook = vec![scores(&ranked), differences(first, study), factors(study)];
    outlook.retain(|sentence| !sentence.is_empty());
    Verdict {
        headline,
        outlook: outlook.join(" "),
        cautions: cautions(study, first),
    }
}

fn scores(ranked: &[&Setup]) -> String {
    let first = &ranked[0].summary;
    let (Some(accuracy), Some([low, high])) = (first.accuracy, first.accuracy_interval) else {
        return "No photo was held out for a test, so accuracy on new specimens is unknown.".into();
    };
    if first.validation_accuracy.is_some() || ranked.len() == 1 {
        return format!(
            "On the test photos, which had no say in any choice, it is right on {} (95% interval: {} to {}).",
            percent(accuracy),
            percent(low),
            percent(high),
        );
    }
    let all = ranked.iter().filter_map(|setup| setup.summary.accuracy);
    format!(
        "They are right on {} to {} of the test photos. With no validation part none is ranked: the \
         highest test score is partly luck, and flatters the set-up that got it.",
        percent(all.clone().fold(1.0, f64::min)),
        percent(all.fold(0.0, f64::max)),
    )
}

fn differences(first: &Setup, study: &Study) -> String {
    let all = &study.comparison.against_first;
    let it = match first.rank {
        Some(_) => "it".to_owned(),
        None => format!("the first ({})", first.name),
    };
    let beyond = |sign: f64, side: &str| {
        let counts = |each: &&Difference| each.beyond_chance && each.paired.difference * sign > 0.0;
        let names = all.iter().filter(counts);
        let names = some_of(names.map(|each| format!("({})", each.first)));
        (!names.is_empty()).then(|| format!("{side} {it} by more than chance: {names}."))
    };
    let found = [beyond(-1.0, "Behind"), beyond(1.0, "Ahead of")];
    match found {
        _ if all.is_empty() => String::new(),
        [None, None] => format!(
            "This test cannot tell any other set-up from {it}: no gap is wider than chance allows."
        ),
        _ => found.into_iter().flatten().collect::<Vec<_>>().join(" "),
    }
}

/// Many runs together may show what no pair of them does.
fn factors(study: &Study) -> String {
    let clear = study.comparison.by_factor.iter();
    let clear =
        clear
            .filter(|each| each.beyond_chance)
            .map(|each| match each.paired.difference > 0.0 {
                true => format!("{} beats {}", each.first, each.second),
                false => format!("{} beats {}", each.second, each.first),
            });
    match some_of(clear) {
        none if none.is_empty() => none,
        wins => format!("Over the runs that match in all else, by more than chance: {wins}."),
    }
}

fn cautions(study: &Study, first: &Setup) -> Vec<String> {
    let mut cautions = Vec::new();
    if !study.grouped {
        cautions.push(UNGROUPED.to_owned());
    }
    if first.summary.accuracy.is_some() {
        cautions.extend(corrections_caution(study.corrected));
    }
    let failed = study.attempts.iter().filter(|each| each.run.is_err());
    if let count @ 1.. = failed.count() {
        let runs = counted(study.attempts.len(), "run");
        cautions.push(format!(
            "{count} of {runs} failed. The last table of the report, and study.csv, say why."
        ));
    }
    let comparisons = study.comparison.against_first.len();
    if comparisons == 0 {
        return cautions;
    }
    let answers = first.runs[0].outcome.answers.iter();
    let specimens: HashSet<_> = answers.map(|answer| answer.specimen).collect();
    if Difference::needs_specimens(comparisons) > specimens.len() {
        cautions.push(format!(
            "With {} in the test part and {} to compare, even a clean sweep would not be beyond chance; \
             that takes {}. Test on more specimens, as --folds does, or compare fewer set-ups.",
            counted(specimens.len(), "specimen"),
            counted(comparisons + 1, "set-up"),
            Difference::needs_specimens(comparisons),
        ));
    }
    if study.seeds() == 1 {
        cautions.push(
            "Each set-up was trained once. Another seed may reorder them; --seed 0,1,2 shows how far."
                .to_owned(),
        );
    }
    cautions
}
