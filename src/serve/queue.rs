//! Sharing the model among requests.
//!
//! Requests wait in one of three queues by their size. Each queue has threads of its own, so the
//! system shares the cores between a long text and the short ones that come after it. Whatever is
//! waiting when a queue's threads fall free is tagged as one batch.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use axum::http::StatusCode;
use tokio::sync::{Notify, oneshot};

use super::metrics::{Metrics, QueueMetrics};
use super::refusal::Refusal;
use super::{Limits, Server};
use crate::api::{Entity, Tagger};
use crate::error::{Error, ErrorKind, Result};
use crate::monitor::Monitor;
use crate::sync::lock;

/// Each queue's name, and the size of its largest request.
const QUEUES: [(&str, usize); 3] = [
    ("short", 2 << 10),
    ("medium", 32 << 10),
    ("long", usize::MAX),
];
/// A batch takes no more requests once it has this size. A larger one would be no faster for each word.
const BATCH_SIZE: usize = 8 << 10;
/// A GPU takes about as long over this much as over one sentence.
const GPU_BATCH_SIZE: usize = 64 << 10;

/// A queue holds at most this many times the largest body.
const QUEUE_BODIES: usize = 64;

/// Each text's entities.
type Found = Vec<Vec<Entity>>;

struct Job {
    texts: Arc<[String]>,
    /// The same for all the jobs of a batch.
    keeps_doubtful: bool,
    /// Its bytes, and some more for each text, since even an empty one takes work and memory.
    size: usize,
    /// It is closed once the client has left.
    reply: oneshot::Sender<Result<Found>>,
}

struct Queue {
    largest: usize,
    jobs: Mutex<VecDeque<Job>>,
    arrived: Notify,
    metrics: QueueMetrics,
}

pub struct Queues {
    queues: Vec<Arc<Queue>>,
    limits: Limits,
    monitor: Monitor,
}

impl Queues {
    pub fn start(server: &Server, metrics: &Metrics) -> Result<Self> {
        let start = |(name, largest)| {
            let queue = Arc::new(Queue {
                largest,
                jobs: Mutex::default(),
                arrived: Notify::new(),
                metrics: metrics.of_queue(name),
            });
            let tagger = server.tagger.clone().with_own_threads()?;
            tokio::spawn(queue.clone().work(tagger));
            Ok(queue)
        };
        Ok(Self {
            queues: QUEUES.into_iter().map(start).collect::<Result<_>>()?,
            limits: server.limits,
            monitor: server.monitor.clone(),
        })
    }

    /// Dropping the future gives up the work.
    pub async fn tag(&self, texts: &Arc<[String]>) -> Result<Found, Refusal> {
        self.find(texts, false).await
    }

    /// As [`Self::tag`], with the doubtful entities too.
    pub async fn tag_for_redaction(&self, texts: &Arc<[String]>) -> Result<Found, Refusal> {
        self.find(texts, true).await
    }

    async fn find(&self, texts: &Arc<[String]>, keeps_doubtful: bool) -> Result<Found, Refusal> {
        let size = texts
            .iter()
            .map(|text| text.len() + size_of::<String>())
            .sum();
        let queue = &self.queues[self.queues.partition_point(|it| it.largest < size)];
        let (texts, (reply, answer)) = (texts.clone(), oneshot::channel());
        queue.with_jobs(|jobs| {
            let held: usize = jobs.iter().map(|job| job.size).sum();
            if jobs.len() >= self.limits.queue || held / QUEUE_BODIES >= self.limits.body_bytes {
                return Err(Refusal::busy());
            }
            jobs.push_back(Job {
                texts,
                keeps_doubtful,
                size,
                reply,
            });
            Ok(())
        })?;
        queue.arrived.notify_one();
        let found = answer.await.unwrap_or_else(|_| Err(fault()));
        found.map_err(|error| {
            // A model's errors never quote its text.
            let message = format!("a request could not be tagged: {error}");
            self.monitor.warn(message.clone());
            Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, message)
        })
    }
}

impl Queue {
    /// `change` sees only the jobs whose clients are still there.
    fn with_jobs<T>(&self, change: impl FnOnce(&mut VecDeque<Job>) -> T) -> T {
        let mut jobs = lock(&self.jobs);
        jobs.retain(|job| !job.reply.is_closed());
        let result = change(&mut jobs);
        self.metrics.waiting.set(jobs.len() as i64);
        result
    }

    async fn work(self: Arc<Self>, tagger: Tagger) {
        let most = match tagger.is_on_gpu() {
            true => GPU_BATCH_SIZE,
            false => BATCH_SIZE,
        };
        loop {
            let batch = self.with_jobs(|jobs| take_batch(jobs, most));
            if batch.is_empty() {
                self.arrived.notified().await;
                continue;
            }
            self.metrics.batches.inc();
            self.metrics.running.set(batch.len() as i64);
            answer(&tagger, batch).await;
            self.metrics.running.set(0);
        }
    }
}

/// The first job, and those after it that are of its kind and fit within `most`.
fn take_batch(jobs: &mut VecDeque<Job>, most: usize) -> Vec<Job> {
    let mut size = 0;
    let fitting = jobs.iter().take_while(|job| {
        size += job.size;
        size <= most && job.keeps_doubtful == jobs[0].keeps_doubtful
    });
    let count = fitting.count().max(1).min(jobs.len());
    jobs.drain(..count).collect()
}

async fn answer(tagger: &Tagger, mut batch: Vec<Job>) {
    if let Ok(found) = tag(tagger, &mut batch).await {
        let mut found = found.into_iter();
        for Job { texts, reply, .. } in batch {
            let own = found.by_ref().take(texts.len());
            reply.send(Ok(own.collect())).ok();
        }
        return;
    }
    // One request's failure must not be another's, so each is tried alone.
    for mut job in batch.into_iter().filter(|job| !job.reply.is_closed()) {
        let found = tag(tagger, std::slice::from_mut(&mut job)).await;
        job.reply.send(found).ok();
    }
}

/// Stops early if every job's client leaves.
async fn tag(tagger: &Tagger, jobs: &mut [Job]) -> Result<Found> {
    let stop = Arc::new(AtomicBool::new(false));
    let tagger = match jobs[0].keeps_doubtful {
        true => tagger.keeping_doubtful(),
        false => tagger.clone(),
    };
    let tagger = tagger.stop_when(stop.clone());
    let texts = Vec::from_iter(jobs.iter().map(|job| job.texts.clone()));
    let mut work = tokio::task::spawn_blocking(move || {
        tagger.tag_all(&Vec::from_iter(texts.iter().flat_map(|it| it.iter())))
    });
    let all_left = async {
        for job in jobs {
            job.reply.closed().await;
        }
    };
    let found = tokio::select! {
        found = &mut work => found,
        () = all_left => {
            stop.store(true, Ordering::Relaxed);
            work.await
        }
    };
    found.unwrap_or_else(|_| Err(fault()))
}

/// A panic's own message might quote the text.
fn fault() -> Error {
    Error::new(ErrorKind::Device, "a fault in burn-ner itself")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_takes_what_is_waiting_in_order_and_always_one_job() {
        let job = |size| Job {
            texts: [].into(),
            keeps_doubtful: size == 1,
            size,
            reply: oneshot::channel().0,
        };
        let mut jobs = VecDeque::from([3, 4, 3, 20, 9, 2, 1, 1].map(job));
        let mut next = || Vec::from_iter(take_batch(&mut jobs, 10).iter().map(|job| job.size));
        let batches = [(); 6].map(|()| next());
        assert_eq!(batches, [&[3, 4, 3][..], &[20], &[9], &[2], &[1, 1], &[]]);
    }
}
