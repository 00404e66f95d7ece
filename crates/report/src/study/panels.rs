//! Set-ups in sets that are small enough to share a figure.

use lithoscope_core::comparison::{Factor, Setup};
use lithoscope_core::metrics::{Roc, mean};
use lithoscope_core::train::Epoch;

use super::groups::FEW;
use super::{Plate, Study};
use crate::Result;
use crate::figures::overlay::{self, Series};
use crate::figures::shortened;

/// What is plotted by epoch: its name in files, its title, and its value.
pub(super) type Measure = (&'static str, &'static str, fn(&Epoch) -> Option<f32>);

pub(super) const MEASURES: [Measure; 4] = [
    ("validation_accuracy", "Validation accuracy", |epoch| {
        epoch.validation_accuracy
    }),
    ("validation_loss", "Validation loss", |epoch| {
        epoch.validation_loss
    }),
    ("train_accuracy", "Training accuracy", |epoch| {
        Some(epoch.train_accuracy)
    }),
    ("train_loss", "Training loss", |epoch| {
        Some(epoch.train_loss)
    }),
];

pub(super) struct Panel<'a> {
    pub title: String,
    pub setups: Vec<&'a Setup<'a>>,
    /// What tells each set-up from the panel's others.
    pub labels: Vec<String>,
    pub learning: Vec<Plate>,
    pub roc: Option<Plate>,
}

/// The networks against each other, then each network's set-ups; either only if there is a choice.
pub(super) fn of<'a>(study: &'a Study) -> Result<Vec<Panel<'a>>> {
    let mut within = study.comparison.factors.clone();
    within.retain(|factor| *factor != Factor::Network);
    let mut panels = Vec::new();
    if study.networks.len() > 1 || within.is_empty() {
        let leaders = study.networks.iter().filter_map(|network| {
            let setups = study.setups_of(network).into_iter();
            setups.min_by_key(|setup| setup.rank)
        });
        let title = match (within.is_empty(), study.is_ranked()) {
            (true, _) => "All networks",
            (false, true) => "Each network at its best in validation",
            (false, false) => "Each network in its first set-up",
        };
        let factors = [Factor::Network];
        let panel = Panel::new(study, "networks", title, leaders.collect(), &factors);
        panels.push(panel?);
    }
    for network in study.networks.iter().filter(|_| !within.is_empty()) {
        let (arch, setups) = (network.arch, study.setups_of(network));
        let panel = Panel::new(study, arch.name(), arch.title(), setups, &within);
        panels.push(panel?);
    }
    Ok(panels)
}

impl<'a> Panel<'a> {
    /// `factors` are those in which its set-ups differ.
    fn new(
        study: &Study,
        name: &str,
        title: &str,
        setups: Vec<&'a Setup<'a>>,
        factors: &[Factor],
    ) -> Result<Self> {
        let label = |setup: &Setup| match factors {
            [Factor::Network] if study.comparison.factors.len() > 1 => setup.name.clone(),
            _ => Factor::describe(factors, setup.recipe()),
        };
        let look = |setup: &Setup| study.look(factors, setup);

        let mut learning = Vec::new();
        let mut plot = |measure: &str, axis: &str, value: &dyn Fn(&Epoch) -> Option<f32>| {
            let series = setups.iter().map(|setup| Series {
                label: label(setup),
                look: look(setup),
                points: by_epoch(setup, value),
            });
            let svg = overlay::by_epoch(axis, measure.ends_with("loss"), series.collect());
            let file = format!("{}_{name}", measure.replace('_', "-"));
            let plate = |svg| Plate::new(&file, axis.to_owned(), svg);
            svg.map(|svg| learning.extend(svg.map(plate)))
        };
        for (measure, axis, value) in MEASURES {
            plot(measure, axis, &value)?;
        }
        // Logged only where there is no validation part.
        if study.classes.len() <= FEW {
            for (index, class) in study.classes.iter().enumerate() {
                let value = |epoch: &Epoch| epoch.test_precision.get(index).copied();
                let axis = format!("Test precision: {}", shortened(class, 24));
                plot(&format!("precision-{}", index + 1), &axis, &value)?;
            }
        } else {
            let value = |epoch: &Epoch| {
                mean(epoch.test_precision.iter().copied().map(f64::from)).map(|mean| mean as f32)
            };
            plot("precision", "Test precision: mean of all classes", &value)?;
        }

        let curve = |setup: &&Setup| {
            Some(Series {
                label: format!("{} (AUC {:.3})", label(setup), setup.summary.macro_auc?),
                look: look(setup),
                points: roc(study, setup)?,
            })
        };
        let roc = overlay::roc(setups.iter().filter_map(curve).collect())?;
        Ok(Self {
            title: title.to_owned(),
            labels: setups.iter().map(|setup| label(setup)).collect(),
            roc: roc.map(|svg| Plate::new(&format!("roc_{name}"), title.to_owned(), svg)),
            learning,
            setups,
        })
    }
}

/// The mean over the classes. Each seed's are curves of their own, so its area is the mean AUC.
pub(super) fn roc(study: &Study, setup: &Setup) -> Option<Vec<[f64; 2]>> {
    let rocs = setup.runs.iter();
    let rocs = rocs.map(|run| Roc::new(study.classes.len(), &run.outcome.answers));
    let all = Roc {
        classes: rocs.flat_map(|roc| roc.classes).collect(),
        micro: None,
    };
    Some(all.macro_average(200)?.0)
}

/// The mean over seeds, up to the last epoch that all of them reached.
fn by_epoch(setup: &Setup, value: impl Fn(&Epoch) -> Option<f32>) -> Vec<[f64; 2]> {
    let point = |index: usize| {
        let runs = setup.runs.iter();
        let values = runs.map(|run| value(run.outcome.history.epochs.get(index)?).map(f64::from));
        let values: Vec<f64> = values.collect::<Option<_>>()?;
        Some([(index + 1) as f64, mean(values.into_iter())?])
    };
    (0..).map_while(point).collect()
}
