//! Fusion: from a graph's nodes to stages and chains. It matches operations, never architectures.

use super::{Affine, Mode, Plan, Purpose, Slot, SlotId, Stage, Work};
use crate::{
    Error, Graph, LOGITS, Result,
    graph::{NodeId, Operation, Shape, Window},
};

pub fn lower(graph: &Graph, purpose: &Purpose) -> Result<Plan> {
    let mut seeds = Vec::new();
    if purpose.mode == Mode::Training || !purpose.gradients.is_empty() {
        seeds.push((graph.find(LOGITS)?, 1.0));
    }
    if purpose.mode == Mode::Training {
        seeds.extend(graph.auxiliaries());
    }
    let (seeds, weights): (Vec<_>, Vec<f32>) = seeds.into_iter().unzip();
    let mut lowering = Lowering::new(graph, purpose, &seeds);
    for node in 0..graph.nodes().len() {
        if lowering.uses[node].is_needed() {
            lowering.add(node)?;
        }
    }
    let slots_of = |nodes: &[NodeId]| -> Result<Vec<SlotId>> {
        nodes.iter().map(|&node| lowering.slot_of(node)).collect()
    };
    Ok(Plan {
        mode: purpose.mode,
        values: slots_of(&purpose.values)?,
        gradients: slots_of(&purpose.gradients)?,
        seeds: slots_of(&seeds)?.into_iter().zip(weights).collect(),
        slots: lowering.slots,
        stages: lowering.stages,
    })
}

struct Lowering<'a> {
    graph: &'a Graph,
    purpose: &'a Purpose,
    uses: Vec<Uses>,
    /// The slot whose chain ended in each node's value when the node was added.
    homes: Vec<Option<SlotId>>,
    slots: Vec<Slot>,
    stages: Vec<Stage>,
}

#[derive(Clone, Default)]
struct Uses {
    /// The needed nodes that read the value, the last first.
    readers: Vec<NodeId>,
    wanted: bool,
    gradient_wanted: bool,
    /// The value is a gate's factors.
    gates: bool,
}

impl Uses {
    fn is_needed(&self) -> bool {
        self.wanted || !self.readers.is_empty()
    }
}

impl<'a> Lowering<'a> {
    fn new(graph: &'a Graph, purpose: &'a Purpose, seeds: &[NodeId]) -> Self {
        let count = graph.nodes().len();
        let mut this = Self {
            graph,
            purpose,
            uses: vec![Uses::default(); count],
            homes: vec![None; count],
            slots: Vec::new(),
            stages: Vec::new(),
        };
        for &node in purpose.values.iter().chain(&purpose.gradients).chain(seeds) {
            let source = this.source(node);
            this.uses[source].wanted = true;
            this.uses[source].gradient_wanted |= purpose.gradients.contains(&node);
        }
        for (id, node) in graph.nodes().iter().enumerate().rev() {
            if this.uses[id].is_needed() && !purpose.supplied.contains(&id) {
                for (position, &input) in node.inputs.iter().enumerate() {
                    let source = this.source(input);
                    this.uses[source].readers.push(id);
                    this.uses[source].gates |= node.operation == Operation::Gate && position == 1;
                }
            }
        }
        this
    }

    /// Looks through dropout that drops nothing.
    fn source(&self, id: NodeId) -> NodeId {
        let node = &self.graph.nodes()[id];
        match node.operation {
            Operation::Dropout(rate) | Operation::StochasticDepth(rate)
                if (rate == 0.0 || self.purpose.mode == Mode::Frozen)
                    && !self.purpose.supplied.contains(&id) =>
            {
                self.source(node.inputs[0])
            }
            _ => id,
        }
    }

    fn slot_of(&self, node: NodeId) -> Result<SlotId> {
        self.homes[self.source(node)].ok_or_else(|| {
            let name = &self.graph.nodes()[node].name;
            Error::Invalid(format!(
                "{name:?} is the network's input; choose a later layer"
            ))
        })
    }

    fn add(&mut self, id: NodeId) -> Result<()> {
        let slot = match self.purpose.supplied.iter().position(|&node| node == id) {
            Some(_)
                if matches!(
                    self.graph.nodes()[id].operation,
                    Operation::Views | Operation::Normalize(_)
                ) =>
            {
                Some(self.slot_of(id)?)
            }
            Some(index) => Some(self.stage(id, Work::Supplied(index), Vec::new())),
            None => self.compute(id)?,
        };
        let Some(mut slot) = slot else { return Ok(()) };
        self.refuse_missing_backward(id, slot)?;
        if !self.is_final(id, slot) && !self.may_stay_lazy(id, slot) {
            slot = self.stage(id, Work::Sum, vec![slot]);
        }
        self.slots[slot].wanted = self.uses[id].wanted;
        self.slots[slot].tracked |= self.uses[id].gradient_wanted;
        self.homes[id] = Some(slot);
        Ok(())
    }

    /// The slot that yields a node's value. The views have none: the stem reads them as bytes.
    fn compute(&mut self, id: NodeId) -> Result<Option<SlotId>> {
        let node = &self.graph.nodes()[id];
        Ok(Some(match node.operation {
            Operation::Views | Operation::Normalize(_) => return Ok(None),
            Operation::Convolution {
                window,
                depthwise,
                weight,
                bias,
            } => {
                let input = node.inputs[0];
                let work = match self.graph.nodes()[input].operation {
                    _ if depthwise => Work::Depthwise(window, weight),
                    Operation::Normalize(norm) => Work::Stem(norm, window, weight),
                    _ if window == Window::POINT => Work::Pointwise(weight),
                    _ => Work::Wide(window, weight),
                };
                let slot = match work {
                    Work::Stem(..) => self.stage(id, work, Vec::new()),
                    _ => self.reading_stage(id, work)?,
                };
                self.slots[slot].affine = bias.map(Affine::Bias);
                slot
            }
            Operation::BatchNorm(norm) => {
                let slot = self.extensible(id, Slot::is_plain)?;
                self.slots[slot].affine = Some(Affine::Norm(norm));
                self.slots[slot].tracked |= self.purpose.mode == Mode::Training;
                slot
            }
            Operation::Temperature(temperature) => {
                let slot = self.extensible(id, Slot::is_plain)?;
                self.slots[slot].affine = Some(Affine::Constant(temperature.recip()));
                slot
            }
            Operation::Activation(activation) => {
                let has_room = |slot: &Slot| slot.activation.is_none() && slot.gate.is_none();
                let slot = self.extensible(id, has_room)?;
                self.slots[slot].activation = Some(activation);
                slot
            }
            Operation::Gate => self.gate(id, self.slot_of(node.inputs[1])?)?,
            Operation::Dropout(rate) | Operation::StochasticDepth(rate) => {
                let per_channel = matches!(node.operation, Operation::Dropout(_));
                let mask = self.stage(id, Work::Mask { rate, per_channel }, Vec::new());
                self.slots[mask].shape = Shape::vector(node.shape.channels);
                self.gate(id, mask)?
            }
            Operation::GlobalPool => {
                let input = self.slot_of(node.inputs[0])?;
                let pool = self.stage(id, Work::GlobalPool, vec![input]);
                self.slots[input].pooled |= self.slots[input].gate.is_none();
                if self.is_squeezed(self.source(node.inputs[0]), input) {
                    self.slots[input].squeeze = Some(pool);
                }
                pool
            }
            Operation::MaxPool(window) => self.reading_stage(id, Work::MaxPool(window))?,
            Operation::AveragePool => self.reading_stage(id, Work::AveragePool)?,
            Operation::Route(route) => self.reading_stage(id, Work::Route(route))?,
            Operation::Add => self.reading_stage(id, Work::Sum)?,
            Operation::Tokens {
                class_token,
                positions,
            } => self.reading_stage(id, Work::Tokens([class_token, positions]))?,
            Operation::TakeTokens(first) => self.reading_stage(id, Work::TakeTokens(first))?,
            Operation::LayerNorm {
                weight,
                bias,
                epsilon,
            } => {
                let slot = self.reading_stage(id, Work::Standardize(epsilon))?;
                self.slots[slot].affine = Some(Affine::ScaleThenShift([weight, bias]));
                self.slots[self.stages[slot].inputs[0]].standardized = true;
                slot
            }
            Operation::Scale(scale) => {
                let bias = |slot: &Slot| match slot.affine {
                    Some(Affine::Bias(bias)) => Some(bias),
                    _ => None,
                };
                let slot = self.extensible(id, |slot| {
                    let ends_in_bias = slot.activation.is_none() && slot.gate.is_none();
                    slot.is_plain() || bias(slot).is_some() && ends_in_bias
                })?;
                let bias = bias(&self.slots[slot]);
                self.slots[slot].affine = Some(Affine::Scaled { bias, scale });
                slot
            }
            Operation::Vector(function) => self.reading_stage(id, Work::Vector(function))?,
            Operation::Attention { heads } => self.reading_stage(id, Work::Attention(heads))?,
        }))
    }

    fn refuse_missing_backward(&self, id: NodeId, slot: SlotId) -> Result<()> {
        let node = &self.graph.nodes()[id];
        let lacks_one = match node.operation {
            Operation::Scale(_) => self.purpose.mode == Mode::Training,
            Operation::Tokens { .. }
            | Operation::TakeTokens(_)
            | Operation::LayerNorm { .. }
            | Operation::Attention { .. } => self.stages[slot].backward,
            _ => false,
        };
        match lacks_one {
            true => Err(Error::Frozen(node.name.clone())),
            false => Ok(()),
        }
    }

    /// A stage that reads all of its node's inputs.
    fn reading_stage(&mut self, id: NodeId, work: Work) -> Result<SlotId> {
        let inputs = self.graph.nodes()[id]
            .inputs
            .iter()
            .map(|&input| self.slot_of(input));
        Ok(self.stage(id, work, inputs.collect::<Result<_>>()?))
    }

    fn gate(&mut self, id: NodeId, factors: SlotId) -> Result<SlotId> {
        let slot = self.extensible(id, |slot| slot.gate.is_none())?;
        self.slots[slot].gate = Some(factors);
        self.slots[slot].tracked |= self.slots[factors].tracked;
        Ok(slot)
    }

    /// A slot that yields a node's first input, and whose chain the node may join: the input's own
    /// where that harms no other reader, else a copy.
    fn extensible(&mut self, id: NodeId, has_room: impl Fn(&Slot) -> bool) -> Result<SlotId> {
        let input = self.source(self.graph.nodes()[id].inputs[0]);
        let slot = self.slot_of(input)?;
        if has_room(&self.slots[slot]) && self.may_stay_lazy(input, slot) {
            return Ok(slot);
        }
        Ok(self.stage(id, Work::Sum, vec![slot]))
    }

    /// Whether what the slot stores is the node's value itself, so that any number may read it.
    fn is_final(&self, node: NodeId, slot: SlotId) -> bool {
        let slot = &self.slots[slot];
        let is_eager = self.purpose.mode == Mode::Frozen && !slot.tracked;
        slot.is_plain() || is_eager && slot.gate.is_none() && self.is_private(node)
    }

    /// A chain has one reader, which may have a squeeze beside it, and hides no wanted value.
    fn may_stay_lazy(&self, node: NodeId, slot: SlotId) -> bool {
        self.is_private(node) && self.uses[node].readers.len() == 1 || self.is_squeezed(node, slot)
    }

    fn is_private(&self, node: NodeId) -> bool {
        self.purpose.fuse && !self.uses[node].wanted && !self.uses[node].gates
    }

    /// Whether a value is read by a pool, then by a gate, and by nothing else.
    fn is_squeezed(&self, node: NodeId, slot: SlotId) -> bool {
        let readers = self.uses[node].readers.iter();
        let operations = readers.map(|&reader| self.graph.nodes()[reader].operation);
        self.is_private(node)
            && self.slots[slot].gate.is_none()
            && operations.eq([Operation::Gate, Operation::GlobalPool])
    }

    fn stage(&mut self, node: NodeId, work: Work, inputs: Vec<SlotId>) -> SlotId {
        let backward = work.weight().is_some() && self.purpose.mode == Mode::Training
            || inputs.iter().any(|&input| self.slots[input].tracked);
        self.stages.push(Stage {
            node,
            work,
            inputs,
            backward,
        });
        self.slots.push(Slot {
            shape: self.graph.nodes()[node].shape,
            affine: None,
            activation: None,
            gate: None,
            squeeze: None,
            pooled: false,
            tracked: backward,
            wanted: false,
            standardized: false,
        });
        self.slots.len() - 1
    }
}
