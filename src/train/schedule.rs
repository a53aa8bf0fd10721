//! The learning rate at each step, as transformers' schedules give it.

use burn::lr_scheduler::LrScheduler;
use burn::tensor::backend::Backend;

use crate::config::{Schedule, TrainConfig};

#[derive(Clone, Debug)]
pub struct RateSchedule {
    peak: f64,
    shape: Schedule,
    warmup_steps: usize,
    steps: usize,
    steps_done: usize,
}

impl RateSchedule {
    pub fn new(config: &TrainConfig, steps: usize, steps_done: usize) -> Self {
        // The margin keeps a product such as 0.29 × 100 from rounding down to 28.
        let warmup_steps = (config.warmup * steps as f64 + 1e-9) as usize;
        Self {
            peak: config.lr,
            shape: config.schedule,
            warmup_steps,
            steps,
            steps_done,
        }
    }
}

impl LrScheduler for RateSchedule {
    type Record<B: Backend> = usize;

    fn step(&mut self) -> f64 {
        let Self {
            steps,
            warmup_steps,
            steps_done,
            ..
        } = *self;
        self.steps_done += 1;
        let share = match self.shape {
            _ if steps_done < warmup_steps => steps_done as f64 / warmup_steps as f64,
            Schedule::Linear => (steps - steps_done) as f64 / (steps - warmup_steps) as f64,
            Schedule::Constant => 1.0,
        };
        self.peak * share
    }

    fn to_record<B: Backend>(&self) -> usize {
        self.steps_done
    }

    fn load_record<B: Backend>(self, steps_done: usize) -> Self {
        Self { steps_done, ..self }
    }
}
