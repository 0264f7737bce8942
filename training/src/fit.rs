//! Fits one task's network, by stochastic gradient descent with Adagrad's step sizes and dropout of features.

use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rustc_hash::FxHashMap;

use dynamis_predictor::weights::{BIAS, Features, LANES, Row, Task, Weights, add_scaled, dot, key, slopes, softmax};

/// A feature that fewer programs have, such as a project's own prefix, gets no weight.
pub const LEAST_PROGRAMS: usize = 5;
/// Weights are kept to three decimals, and a row in which none is larger than this is dropped.
const NEGLIGIBLE: f32 = 0.01;

#[derive(Clone, Copy)]
pub struct Settings {
    pub epochs: usize,
    /// The step sizes of the linear lane and of the hidden units.
    pub rate: f32,
    pub hidden_rate: f32,
    /// Added to a feature's sum of squared gradients, so that one with few examples moves little.
    pub damping: f32,
    /// The pull of each weight towards zero, for each unit of an example's weight.
    pub decay: f32,
    pub dropout: f32,
}

/// Examples whose scores compete for `target`s that add up to 1, or one example that stands alone.
pub struct Group {
    pub program: usize,
    pub weight: f64,
    pub examples: Vec<Example>,
}

pub struct Example {
    features: Box<[(u32, f32)]>,
    target: f64,
}

pub struct Examples {
    task: Task,
    names: Vec<String>,
    ids: FxHashMap<u64, u32>,
    pub groups: Vec<Group>,
}

struct Recorder<'a>(&'a mut Examples, Vec<(u32, f32)>);

impl Features for Recorder<'_> {
    fn add(&mut self, name: &[&str], value: f64) {
        let Examples { task, names, ids, .. } = &mut *self.0;
        let id = ids.entry(key(*task, name)).or_insert_with(|| {
            names.push(format!("{} {}", task.name(), name.join(" ")));
            names.len() as u32 - 1
        });
        if value != 0.0 {
            self.1.push((*id, value as f32));
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Parameter {
    row: Row,
    gradient: Row,
    /// The sums of the squared gradients: of the linear lane, and of the mean hidden unit.
    squares: (f32, f32),
    /// The current group has added to its gradient.
    is_touched: bool,
}

impl Examples {
    pub fn new(task: Task) -> Self {
        Self { task, names: Vec::new(), ids: FxHashMap::default(), groups: Vec::new() }
    }

    pub fn example(&mut self, target: f64, describe: impl FnOnce(&mut dyn Features)) -> Example {
        let mut recorder = Recorder(self, Vec::new());
        recorder.flag(&[BIAS]);
        describe(&mut recorder);
        Example { features: recorder.1.into(), target }
    }

    /// Adds to `weights` what the chosen programs' examples show.
    pub fn fit(&self, is_chosen: impl Fn(usize) -> bool, settings: &Settings, weights: &mut Weights) {
        let mut groups: Vec<_> = self.groups.iter().filter(|group| is_chosen(group.program)).collect();
        let is_common = self.common_features(&groups);
        let mean_weight = groups.iter().map(|group| group.weight).sum::<f64>() / groups.len() as f64;
        let mut parameters: Vec<_> = self.names.iter().map(|name| Parameter::new(name)).collect();
        let mut mean = vec![Row::default(); parameters.len()];
        let (mut random, mut kept, mut touched) = (ChaCha8Rng::seed_from_u64(0), Vec::new(), Vec::new());
        // The result is the mean of the later epochs' weights, which is steadier than the last.
        let averaged = settings.epochs.div_ceil(2);
        for epoch in (0..settings.epochs).rev() {
            groups.shuffle(&mut random);
            for group in &groups {
                kept.resize(kept.len().max(group.examples.len()), Vec::new());
                for (example, kept) in group.examples.iter().zip(&mut kept) {
                    example.drop_out(&is_common, settings.dropout, &mut random, kept);
                }
                let weight = (group.weight / mean_weight) as f32;
                self.add_gradient(group, weight, &kept, &mut parameters, &mut touched);
                touched.drain(..).for_each(|id| parameters[id].step(weight, settings));
            }
            for (mean, parameter) in mean.iter_mut().zip(&parameters).filter(|_| epoch < averaged) {
                add_scaled(mean, &parameter.row, 1.0 / averaged as f32);
            }
        }
        for ((name, row), is_common) in self.names.iter().zip(mean).zip(is_common) {
            if is_common && (row.iter().any(|weight| weight.abs() > NEGLIGIBLE) || name.ends_with(BIAS)) {
                weights.set(name, row.map(|weight| (weight * 1e3).round() / 1e3 + 0.0));
            }
        }
    }

    fn common_features(&self, groups: &[&Group]) -> Vec<bool> {
        let mut support = vec![(0, usize::MAX); self.names.len()];
        for group in groups {
            for &(id, _) in group.examples.iter().flat_map(|example| &example.features) {
                let (programs, last) = &mut support[id as usize];
                *programs += usize::from(std::mem::replace(last, group.program) != group.program);
            }
        }
        support.iter().map(|&(programs, _)| programs >= LEAST_PROGRAMS).collect()
    }

    fn add_gradient(
        &self,
        group: &Group,
        weight: f32,
        kept: &[Vec<(usize, f32)>],
        parameters: &mut [Parameter],
        touched: &mut Vec<usize>,
    ) {
        let forward = |features: &Vec<(usize, f32)>| {
            let mut sum = Row::default();
            features.iter().for_each(|&(id, value)| add_scaled(&mut sum, &parameters[id].row, value));
            let slopes = slopes(&sum);
            (f64::from(dot(&sum, &slopes)), slopes)
        };
        let (mut predicted, slopes): (Vec<_>, Vec<_>) = kept[..group.examples.len()].iter().map(forward).unzip();
        // Each loss is the one whose gradient is the prediction less the target.
        match self.task {
            Task::Trips => {}
            Task::UnitCalls | Task::UnitTime => predicted[0] = predicted[0].min(5.0).exp(),
            _ => softmax(&mut predicted),
        }
        for (((example, features), predicted), slopes) in group.examples.iter().zip(kept).zip(predicted).zip(slopes) {
            let error = weight * (predicted - example.target) as f32;
            for &(id, value) in features {
                let parameter = &mut parameters[id];
                touched.extend((!std::mem::replace(&mut parameter.is_touched, true)).then_some(id));
                add_scaled(&mut parameter.gradient, &slopes, error * value);
            }
        }
    }
}

impl Example {
    /// Leaves in `kept` the common features. Each but the bias is dropped at random.
    fn drop_out(&self, is_common: &[bool], dropout: f32, random: &mut ChaCha8Rng, kept: &mut Vec<(usize, f32)>) {
        kept.clear();
        for (at, &(id, value)) in self.features.iter().enumerate().filter(|(_, it)| is_common[it.0 as usize]) {
            if at == 0 || dropout == 0.0 {
                kept.push((id as usize, value));
            } else if random.random::<f32>() >= dropout {
                kept.push((id as usize, value / (1.0 - dropout)));
            }
        }
    }
}

impl Parameter {
    /// Hidden units must start unlike each other. The name is the seed, so other features do not change the start.
    fn new(name: &str) -> Self {
        let noise: [u8; 32] = blake3::hash(name.as_bytes()).into();
        let start =
            |lane: usize| if lane == 0 { 0.0 } else { (f32::from(noise[lane]) / 127.5 - 1.0) * NEGLIGIBLE / 2.0 };
        Self { row: std::array::from_fn(start), ..Self::default() }
    }

    fn step(&mut self, weight: f32, settings: &Settings) {
        let mut gradient = std::mem::take(&mut self.gradient);
        add_scaled(&mut gradient, &self.row, weight * settings.decay);
        let linear = gradient[0] * gradient[0];
        self.squares.0 += linear;
        self.squares.1 += (dot(&gradient, &gradient) - linear).max(0.0) / (LANES - 1) as f32;
        let own = self.row[0] - settings.rate * gradient[0] / (self.squares.0 + settings.damping).sqrt();
        add_scaled(&mut self.row, &gradient, -settings.hidden_rate / (self.squares.1 + settings.damping).sqrt());
        (self.row[0], self.is_touched) = (own, false);
    }
}
