//! The tables of a study.

use lithoscope_core::comparison::{Difference, Factor, Setup, Summary};
use lithoscope_core::{NetworkSize, Recipe};

use super::panels::{self, MEASURES};
use super::{Attempt, Study};
use crate::sheet::Value::{Count, Figure, Link, Number, Score, Share, Text};
use crate::sheet::{Field, Sheet};
use crate::words::{duration, percent};

/// As flags take them.
pub(super) fn levels(recipe: &Recipe) -> Vec<Field> {
    vec![
        Text(recipe.arch.to_string()).saved("arch"),
        Text(recipe.optimizer.to_string()).saved("optimizer"),
        Text(recipe.schedule.to_string()).saved("schedule"),
    ]
}

fn named(network: &NetworkSize) -> Vec<Field> {
    vec![
        Text(network.arch.to_string()).saved("arch"),
        Text(network.arch.title().to_owned()).shown("Network"),
    ]
}

fn seed(recipe: &Recipe) -> Field {
    Count(Some(recipe.seed as usize)).saved("seed")
}

fn identity(setup: &Setup) -> Vec<Field> {
    let mut fields = vec![Count(setup.rank).both("rank", "Rank")];
    fields.push(Text(setup.name.clone()).shown("Set-up"));
    fields.extend(levels(setup.recipe()));
    fields.push(Count(Some(setup.runs.len())).saved("seeds"));
    fields
}

fn span(ends: Option<[f64; 2]>, keys: [&str; 2], title: &str) -> Vec<Field> {
    let words = ends.map(|[low, high]| format!("{} to {}", percent(low), percent(high)));
    let end = |index: usize| Share(ends.map(|ends| ends[index])).saved(keys[index]);
    vec![Figure(words).shown(title), end(0), end(1)]
}

fn accuracies(summary: &Summary) -> Vec<Field> {
    let mut fields = vec![
        Share(summary.validation_accuracy).both("validation_accuracy", "Validation"),
        Score(summary.validation_loss).saved("validation_loss"),
        Share(summary.accuracy).both("accuracy", "Test"),
    ];
    let keys = ["accuracy_low", "accuracy_high"];
    fields.extend(span(summary.accuracy_interval, keys, "95% interval"));
    fields
}

fn scores(summary: &Summary) -> Vec<Field> {
    vec![
        Share(summary.specimen_accuracy).both("specimen_accuracy", "By specimen"),
        Share(summary.view_accuracy).both("view_accuracy", "By tile"),
        Score(summary.macro_precision).both("macro_precision", "Precision"),
        Score(summary.macro_recall).both("macro_recall", "Recall"),
        Score(summary.macro_f1).both("macro_f1", "F1"),
        Number(summary.macro_auc, 3).both("macro_auc", "AUC"),
    ]
}

fn time(summary: &Summary) -> Field {
    Figure(summary.training_seconds.map(duration)).shown("Training")
}

fn speeds(summary: &Summary) -> Vec<Field> {
    vec![
        time(summary),
        Number(summary.training_seconds, 0).saved("training_seconds"),
        Number(summary.training_views_per_second, 1)
            .both("training_views_per_second", "Training (views/s)"),
        Number(summary.answering_views_per_second, 0)
            .both("answering_views_per_second", "Answering (views/s)"),
    ]
}

fn by_rank(study: &Study, fields: impl Fn(&Summary) -> Vec<Field>) -> Sheet {
    let row = |setup: &Setup| [identity(setup), fields(&setup.summary)].concat();
    study.comparison.ranked().into_iter().map(row).collect()
}

pub(super) fn standings(study: &Study) -> Sheet {
    by_rank(study, |summary| {
        let rest = vec![Score(summary.macro_f1).shown("F1"), time(summary)];
        [accuracies(summary), rest].concat()
    })
}

pub(super) fn metrics(study: &Study) -> Sheet {
    by_rank(study, |summary| {
        let keys = ["lowest_seed", "highest_seed"];
        let seeds = span(summary.accuracy_range, keys, "Over seeds");
        [accuracies(summary), seeds, scores(summary)].concat()
    })
}

/// By network, since speed hardly depends on the rest.
pub(super) fn speed(study: &Study) -> Sheet {
    let row = |network| {
        let setups = study.setups_of(network);
        let runs: Vec<_> = setups.iter().flat_map(|setup| setup.runs.clone()).collect();
        [named(network), speeds(&Summary::new(study.classes, &runs))].concat()
    };
    study.networks.iter().map(row).collect()
}

pub(super) fn runs(study: &Study) -> Sheet {
    let row = |attempt: &Attempt| {
        let Attempt {
            folder,
            recipe,
            run,
        } = attempt;
        let summary = Summary::new(study.classes, run.as_ref().ok().as_slice());
        let name = Factor::describe(&Factor::ALL, recipe);
        let (text, target) = (
            format!("{name}, seed {}", recipe.seed),
            format!("{folder}/report.html"),
        );
        let (name, status) = match run {
            Ok(_) => (Link { text, target }, "done"),
            Err(_) => (Text(format!("{text} (failed)")), "failed"),
        };
        let is_its = |setup: &&Setup| {
            let levels = |recipe| Factor::describe(&Factor::ALL, recipe);
            run.is_ok() && levels(setup.recipe()) == levels(recipe)
        };
        let setup = study.comparison.setups.iter().find(is_its);
        let kept = run.as_ref().ok().map(|run| run.outcome.history.kept);
        let only_saved = |fields: Vec<Field>| fields.into_iter().map(Field::hidden).collect();
        [
            levels(recipe),
            vec![
                seed(recipe),
                name.shown("Run"),
                Text(status.to_owned()).saved("status"),
                Count(setup.and_then(|setup| setup.rank)).saved("rank"),
                Count(kept).both("kept_epoch", "Epoch kept"),
            ],
            accuracies(&summary),
            only_saved([scores(&summary), speeds(&summary)].concat()),
            vec![
                time(&summary),
                Text(folder.clone()).saved("run"),
                Figure(run.as_ref().err().cloned()).saved("error"),
            ],
        ]
        .concat()
    };
    study.attempts.iter().map(row).collect()
}

/// Every row has the same rival, which the page names once.
pub(super) fn against_first(differences: &[Difference]) -> Sheet {
    compared(differences, ["Set-up", ""])
}

pub(super) fn by_factor(differences: &[Difference]) -> Sheet {
    compared(differences, ["This", "Against"])
}

fn compared(differences: &[Difference], [first, second]: [&str; 2]) -> Sheet {
    let row = |each: &Difference| {
        let paired = each.paired;
        let p_value = |p: f64| match p {
            ..0.001 => Figure(Some("<0.001".to_owned())),
            _ => Number(Some(p), 3),
        };
        let points = match paired.difference {
            0.0 => "0.0".to_owned(),
            difference => format!("{:+.1}", 100.0 * difference).replace('-', "−"),
        };
        let answer = if each.beyond_chance { "yes" } else { "no" };
        vec![
            Text(each.first.clone()).both("first", first),
            Text(each.second.clone()).both("second", second),
            Share(Some(paired.difference)).saved("difference"),
            Figure(Some(points)).shown("Accuracy (points)"),
            Count(Some(paired.specimens_better)).both("specimens_better", "Specimens won"),
            Count(Some(paired.specimens_worse)).both("specimens_worse", "Lost"),
            Score(Some(paired.p)).saved("p"),
            Score(Some(each.p_holm)).saved("p_holm"),
            p_value(paired.p).shown("p"),
            p_value(each.p_holm).shown("Corrected"),
            Figure(Some(answer.to_owned())).both("beyond_chance", "Beyond chance"),
        ]
    };
    differences.iter().map(row).collect()
}

/// Test accuracy, with a column for each schedule. Empty unless optimisers or schedules vary.
pub(super) fn optimizer_by_schedule(study: &Study) -> Sheet {
    let setups = &study.comparison.setups;
    if setups.len() == study.networks.len() || setups[0].summary.accuracy.is_none() {
        return Sheet::default();
    }
    let levels = |factor: Factor| factor.levels(setups.iter().map(Setup::recipe));
    let mut rows = Vec::new();
    for network in study.networks {
        let own = study.setups_of(network);
        for optimizer in levels(Factor::Optimizer) {
            let mut row = named(network);
            row.push(Text(optimizer.to_lowercase()).saved("optimizer"));
            row.push(Text(optimizer.clone()).shown("Optimiser"));
            for schedule in levels(Factor::Schedule) {
                let cell = own.iter().find(|setup| {
                    Factor::Optimizer.level(setup.recipe()) == optimizer
                        && Factor::Schedule.level(setup.recipe()) == schedule
                });
                let accuracy = cell.and_then(|setup| setup.summary.accuracy);
                row.push(Share(accuracy).both(&schedule, &schedule));
            }
            rows.push(row);
        }
    }
    rows.into_iter().collect()
}

/// Every epoch of every run.
pub(super) fn learning(study: &Study) -> Sheet {
    let mut rows = Vec::new();
    for run in study.comparison.setups.iter().flat_map(|setup| &setup.runs) {
        for epoch in &run.outcome.history.epochs {
            let mut row = levels(&run.recipe);
            row.extend([seed(&run.recipe), Count(Some(epoch.epoch)).saved("epoch")]);
            row.extend(
                MEASURES.map(|(key, _, value)| Score(value(epoch).map(f64::from)).saved(key)),
            );
            row.push(Score(Some(epoch.lr.into())).saved("lr"));
            for (class, &precision) in study.classes.iter().zip(&epoch.test_precision) {
                row.push(Score(Some(precision.into())).saved(&format!("test_precision({class})")));
            }
            rows.push(row);
        }
    }
    rows.into_iter().collect()
}

/// The points of each set-up's curve.
pub(super) fn roc(study: &Study) -> Sheet {
    let mut rows = Vec::new();
    for setup in &study.comparison.setups {
        for [x, y] in panels::roc(study, setup).unwrap_or_default() {
            let mut row = levels(setup.recipe());
            row.push(Score(Some(x)).saved("false_positive_rate"));
            row.push(Score(Some(y)).saved("true_positive_rate"));
            rows.push(row);
        }
    }
    rows.into_iter().collect()
}
