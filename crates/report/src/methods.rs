//! A paragraph of methods, written from what a run really did.

use lithoscope_core::Schedule;
use lithoscope_core::train::History;
use lithoscope_core::{Optimizer, Recipe, Start};
use lithoscope_photos::{Part, Tiling};

use crate::assessment::{Assessment, PartSize, Training};
use crate::words::{counted, percent, score};

pub(crate) fn paragraph(assessment: &Assessment, training: &Training) -> String {
    let Training {
        recipe, history, ..
    } = training;
    let learning = match recipe.arch.is_frozen() {
        true => vec![head(training)],
        false => vec![
            optimisation(recipe),
            augmentation(recipe),
            selection(history, recipe),
            calibration(training),
        ],
    };
    let sentences = [
        vec![data(assessment, training), network(recipe)],
        learning,
        vec![views(recipe), results(assessment, training)],
    ];
    let sentences = sentences.concat();
    sentences.join(" ").trim_end().to_owned()
}

fn data(assessment: &Assessment, training: &Training) -> String {
    let photos = training.parts.iter().map(|part| part.photos).sum();
    let size = |part: &PartSize| {
        let name = if part.part == Part::Train {
            "training".to_owned()
        } else {
            part.part.to_string()
        };
        if assessment.grouped {
            format!(
                "{name}: {} of {}",
                counted(part.photos, "photo"),
                counted(part.specimens, "specimen")
            )
        } else {
            format!("{name}: {}", counted(part.photos, "photo"))
        }
    };
    let sizes: Vec<_> = training
        .parts
        .iter()
        .filter(|part| part.photos > 0)
        .map(size)
        .collect();
    let folds = format!(
        "were dealt into {} folds, {}, each tested by a model trained on the others; the final model learned from them all",
        training.folds,
        if assessment.grouped {
            "with no specimen in two"
        } else {
            "photo by photo"
        },
    );
    let division = match sizes.len() {
        _ if training.folds > 0 => &folds,
        1 => "were all used for training",
        _ if assessment.grouped => "were divided so that no specimen lay in two parts",
        _ => "were divided photo by photo, their specimens being unknown",
    };
    format!(
        "{} in {} {division} ({}).",
        counted(
            photos,
            if assessment.synthetic {
                "synthetic photo"
            } else {
                "photo"
            }
        ),
        counted(assessment.classes.len(), "class"),
        sizes.join("; "),
    )
}

fn network(recipe: &Recipe) -> String {
    let start = match &recipe.weights {
        Start::Pretrained => format!(
            "pretrained weights ({})",
            recipe
                .arch
                .pretrained()
                .map_or("", |weights| weights.repository)
        ),
        Start::Random => "random weights".to_owned(),
        Start::File(path) => format!(
            "the weights in {}",
            path.file_name().unwrap_or_default().display()
        ),
    };
    format!(
        "{} was {} {start} with Lithoscope {} (seed {}), on views of {size} × {size} pixels.",
        recipe.arch.title(),
        if recipe.arch.is_frozen() {
            "kept frozen at"
        } else {
            "trained from"
        },
        env!("CARGO_PKG_VERSION"),
        recipe.seed,
        size = recipe.views().size,
    )
}

fn head(Training { recipe, card, .. }: &Training) -> String {
    format!(
        "Each view's class token and its mean patch tokens after blocks 6 and 12 were standardised \
         and scored by kernel logistic regression (a Gaussian kernel on {} training views{}). {}",
        card.landmarks,
        if recipe.class_weights {
            ", weighted so that all classes counted alike"
        } else {
            ""
        },
        match card.calibration.temperature {
            Some(_) =>
                "Its penalty and a softmax temperature were chosen by log loss, in folds within the training photos alone.",
            None => "There were too few specimens to choose its penalty or to calibrate it.",
        },
    )
}

fn calibration(Training { card, folds, .. }: &Training) -> String {
    match (card.calibration.temperature, folds) {
        (None, _) => "Probabilities were not calibrated.",
        (_, 0) => "Probabilities were calibrated by temperature scaling on the validation part.",
        _ => "Each fold's probabilities were calibrated by temperature scaling on the other folds.",
    }
    .to_owned()
}

fn optimisation(recipe: &Recipe) -> String {
    let warmup = (recipe.warmup > 0.0).then(|| {
        format!(
            ", reached linearly over the first {} of steps",
            percent(recipe.warmup)
        )
    });
    let decay = match recipe.schedule {
        Schedule::Constant => "",
        Schedule::Lambda => ", followed by linear decay",
        Schedule::Cosine => ", followed by cosine decay",
    };
    let regularisers = [
        ("weight decay", recipe.decay()),
        ("label smoothing", recipe.label_smoothing),
        ("dropout", recipe.dropout),
        ("stochastic depth", recipe.stochastic_depth),
    ];
    let used = regularisers.iter().filter(|(_, strength)| *strength > 0.0);
    let used: Vec<_> = used
        .map(|(name, strength)| format!("{name} {strength}"))
        .collect();
    format!(
        "{} was minimised with {} for {} in batches of up to {}, at a learning rate of {}{}{decay}{}.",
        if recipe.class_weights {
            "Cross-entropy, weighted so that all classes counted alike,"
        } else {
            "Cross-entropy"
        },
        optimizer(recipe),
        counted(recipe.epochs, "epoch"),
        recipe.batch,
        recipe.lr,
        warmup.unwrap_or_default(),
        if used.is_empty() {
            String::new()
        } else {
            format!(" ({})", used.join(", "))
        },
    )
}

fn optimizer(recipe: &Recipe) -> String {
    let title = recipe.optimizer.title();
    match recipe.optimizer {
        Optimizer::Sgd => format!("{title} (momentum {})", recipe.momentum),
        Optimizer::RmsProp => format!("{title} (alpha {})", recipe.alpha),
        Optimizer::Adam | Optimizer::AdamW => title.to_owned(),
    }
}

fn augmentation(recipe: &Recipe) -> String {
    let crop = format!(
        "cropped to between {} and 100% of their area",
        percent(recipe.min_area)
    );
    let changes = [
        (recipe.min_area < 1.0, &*crop),
        (recipe.flip, "flipped"),
        (recipe.rotate, "rotated by any angle"),
    ];
    let changes: Vec<_> = changes
        .iter()
        .filter(|(used, _)| *used)
        .map(|(_, change)| *change)
        .collect();
    match changes.as_slice() {
        [] => "Training views were not augmented.".to_owned(),
        some => format!("Training views were randomly {}.", some.join(" and ")),
    }
}

fn selection(history: &History, recipe: &Recipe) -> String {
    if history.epochs.len() < recipe.epochs {
        return format!(
            "Training stopped once validation accuracy had not risen for {}, and the weights of epoch {} were kept.",
            counted(recipe.patience, "epoch"),
            history.kept,
        );
    }
    if history.is_validated() {
        format!(
            "The weights of epoch {} were kept, for the highest validation accuracy.",
            history.kept
        )
    } else {
        "The weights of the last epoch were kept.".to_owned()
    }
}

fn views(recipe: &Recipe) -> String {
    let photo = match recipe.tiles {
        Tiling::Whole => "come from the whole photo".to_owned(),
        Tiling::Quarters => "are the mean over the whole photo and its four quarters".to_owned(),
        Tiling::Adaptive(most) => format!(
            "are the mean over up to {} chosen by texture",
            counted(most.into(), "tile")
        ),
    };
    format!("A photo's class probabilities {photo}; a specimen's are the mean over its photos.")
}

fn results(assessment: &Assessment, training: &Training) -> String {
    let Some(evaluation) = assessment.evaluation else {
        return String::new();
    };
    let [low, high] = evaluation.photos.accuracy_interval.map(percent);
    let (mut adjustment, mut per_specimen) = ("", String::new());
    if assessment.grouped {
        adjustment = ", adjusted for clustering by specimen";
        per_specimen = format!(
            " and {} per specimen",
            percent(evaluation.specimens.accuracy)
        );
    }
    format!(
        "{}, accuracy was {} per photo (95% Wilson interval {low} to {high}{adjustment}; macro F1 \
         {}){per_specimen}. Heatmaps are Grad-CAM on the layer {}.",
        if training.folds > 0 {
            "Over all folds"
        } else {
            "On the test part"
        },
        percent(evaluation.photos.accuracy),
        score(evaluation.photos.macro_f1),
        training.recipe.layer(),
    )
}
