//! Training every weight of a network on a collection.

mod batches;
mod calibrate;
mod checkpoint;
mod held_out;
mod history;
mod memory;
mod pace;
mod schedule;
pub(crate) mod start;
mod trainer;

use std::path::Path;

use lithoscope_network::{self as network, Executor, Graph, GraphSettings, Precision};
use lithoscope_photos::{Collection, Entry, Part, PhotoCache, Scale, Split, Tiling};

use crate::device::{Choice, Workload};
use crate::progress::{Observer, Progress};
use crate::{Card, Device, Error, Model, Recipe, Result};
use batches::Batches;
pub(crate) use batches::balancing_weights;
pub use checkpoint::{Checkpoint, digest};
use checkpoint::{Identity, Restored, State};
use held_out::HeldOut;
pub use history::{Epoch, History};
pub use pace::Pace;
use trainer::Trainer;

#[derive(Clone, Copy)]
pub struct Training<'a> {
    pub recipe: &'a Recipe,
    pub collection: &'a Collection,
    pub split: &'a Split,
    /// Of photos opened for the recipe's views.
    pub cache: &'a PhotoCache,
    pub precision: Precision,
    /// From [`Self::choose_device`].
    pub device: Device,
    /// Whether the photos were drawn by a program.
    pub synthetic: bool,
    /// Where progress is saved. If the file holds this very training's, it goes on from there.
    pub checkpoint: Option<&'a Path>,
    /// Where there is no validation part, log the test part's precision at every epoch.
    pub log_test: bool,
}

impl<'a> Training<'a> {
    /// Learns from the training part, and keeps the best epoch. The test part has no say.
    pub fn run(&self, observer: Observer) -> Result<(Model, History)> {
        let (card, identity) = (self.card()?, self.identity());
        let save = |state: &State, executor: Option<&dyn Executor>| {
            self.checkpoint.map_or(Ok(()), |path| {
                Checkpoint::save(path, &identity, state, executor)
            })
        };
        let (graph, batches) = self.prepare(&card)?;
        let (state, executor) = match self.restore(&identity, observer)? {
            Some(Restored {
                state:
                    State {
                        history,
                        kept: Some(weights),
                    },
                latest: None,
            }) => {
                return Ok((
                    Model::new(card, &weights, self.precision)?.on(self.device)?,
                    history,
                ));
            }
            Some(Restored {
                state,
                latest: Some((weights, optimizer)),
            }) => {
                let mut executor = self.device.executor(graph, &weights, self.precision)?;
                executor.set_optimizer_state(&optimizer)?;
                (state, executor)
            }
            _ => {
                let weights = start::weights(self.recipe, &graph, observer)?;
                let state = State {
                    history: History::default(),
                    kept: None,
                };
                (
                    state,
                    self.device.executor(graph, &weights, self.precision)?,
                )
            }
        };
        let trainer = self.trainer(executor, batches);
        let (weights, history) = trainer.run(state, observer, |state, executor| {
            save(state, Some(executor))
        })?;

        // No loss follows the last step, so only an answer shows that it did not diverge.
        let model = Model::new(card, &weights, self.precision)
            .and_then(|model| self.try_out(model.on(self.device)?));
        let model = model.map_err(|error| match error {
            Error::NonFiniteScores | Error::Network(network::Error::WrongWeights(_)) => {
                Error::Diverged {
                    epoch: history.kept,
                    lr: self.recipe.lr,
                }
            }
            other => other,
        })?;
        let state = State {
            history,
            kept: Some(weights),
        };
        save(&state, None)?;
        Ok((model, state.history))
    }

    /// For so many trainings like this one.
    pub fn choose_device(&self, trainings: f64) -> Result<Choice> {
        let (card, learns) = (self.card()?, !self.recipe.arch.is_frozen());
        let passes = match self.recipe.tiles {
            tiles if !learns => tiles.most_views() as f64,
            Tiling::Adaptive(most) => trainings * (self.recipe.epochs * usize::from(most)) as f64,
            _ => trainings * self.recipe.epochs as f64,
        };
        let views = passes * self.entries(Part::Train).len() as f64;
        let graph = card.architecture.graph(&card.graph_settings())?;
        self.device
            .choose(&graph, self.precision, Workload { views, learns })
    }

    /// Measured on a few steps from random weights, so that nothing is downloaded.
    pub fn seconds_per_epoch(&self) -> Result<f64> {
        let (graph, batches) = self.prepare(&self.card()?)?;
        let weights = start::from_scratch(&graph, 0);
        let executor = self.device.executor(graph, &weights, self.precision)?;
        drop(weights);
        self.trainer(executor, batches).seconds_per_epoch()
    }

    /// Why this training cannot go on from a checkpoint, if it cannot.
    pub fn departure_from(&self, checkpoint: &Checkpoint) -> Option<String> {
        checkpoint.difference(&self.identity())
    }

    /// Fails if there is nothing to learn.
    pub(crate) fn card(&self) -> Result<Card> {
        let Self {
            recipe, collection, ..
        } = self;
        let (train, validation) = (self.entries(Part::Train), self.entries(Part::Validation));
        if train.iter().all(|entry| entry.class == train[0].class) {
            let class = train.first().map_or(0, |entry| entry.class);
            return Err(Error::OneClass(collection.classes[class].clone()));
        }
        if recipe.patience > 0 && !recipe.arch.is_frozen() && validation.is_empty() {
            return Err(Error::Setting(
                "patience stops a training by its validation part, and this one has none"
                    .to_owned(),
            ));
        }
        Ok(self.untrained_card())
    }

    pub(crate) fn untrained_card(&self) -> Card {
        let Self {
            recipe, collection, ..
        } = self;
        let met = [Part::Train, Part::Validation]
            .map(|part| self.entries(part))
            .concat();
        let met = met.iter();
        Card {
            families: collection.families.clone(),
            heatmap_layer: recipe.layer().to_owned(),
            scale: Scale::typical(met.clone().copied()),
            synthetic: self.synthetic,
            fingerprints: met.map(|entry| entry.fingerprint.clone()).collect(),
            ..Card::new(recipe.arch, collection.classes.clone(), recipe.views())
        }
    }

    /// All that can be found wanting before any weights are read.
    fn prepare(&self, card: &Card) -> Result<(Graph, Batches<'a>)> {
        let graph = self.recipe.arch.graph(&GraphSettings {
            dropout: self.recipe.dropout as f32,
            stochastic_depth: self.recipe.stochastic_depth as f32,
            ..card.graph_settings()
        })?;
        graph.find(&card.heatmap_layer)?;
        let batches = Batches::new(self.recipe, &self.entries(Part::Train), self.cache)?;
        if let Some(available) = memory::available().filter(|_| self.device != Device::Gpu) {
            memory::check(
                &graph,
                self.recipe,
                self.precision,
                batches.largest(),
                available,
            )?;
        }
        Ok((graph, batches))
    }

    fn trainer(&self, executor: Box<dyn Executor>, batches: Batches<'a>) -> Trainer<'a> {
        let validation = self.entries(Part::Validation);
        let logged = (self.log_test && validation.is_empty()).then(|| self.entries(Part::Test));
        Trainer {
            recipe: self.recipe,
            classes: &self.collection.classes,
            executor,
            device: self.device,
            batches,
            validation: HeldOut::new(validation, self.recipe.views(), self.cache),
            logged: HeldOut::new(logged.unwrap_or_default(), self.recipe.views(), self.cache),
        }
    }

    fn restore(&self, identity: &Identity, observer: Observer) -> Result<Option<Restored>> {
        let Some(path) = self.checkpoint else {
            return Ok(None);
        };
        let ours = Checkpoint::open(path)?.filter(|saved| saved.difference(identity).is_none());
        let restore = |saved: Checkpoint| {
            _ = observer(Progress::Resumed(saved.epochs_done()));
            Checkpoint::restore(path)
        };
        ours.map(restore).transpose()
    }

    fn identity(&self) -> Identity {
        Identity {
            recipe: self.recipe.clone(),
            precision: self.precision,
            photos: digest(self.collection),
            parts: self.split.parts.clone(),
        }
    }

    fn try_out(&self, model: Model) -> Result<Model> {
        let file = &self.entries(Part::Train)[0].file;
        model
            .predict(&[file], self.cache)
            .try_for_each(|answer| answer.map(drop))?;
        Ok(model)
    }

    fn entries(&self, part: Part) -> Vec<&'a Entry> {
        let indices = self.split.indices(part).into_iter();
        indices
            .map(|index| &self.collection.entries[index])
            .collect()
    }
}
