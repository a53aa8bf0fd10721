//! A queue between the thread that reads and the one that tags, bounded by count and by bytes.

use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Condvar, Mutex};

use crate::sync::lock;

/// Reading waits while the queue holds this much. A larger document passes through alone.
const MOST_BYTES: usize = 4 << 20;

/// The bytes in the queue, and word that they have become fewer.
type Fill = Arc<(Mutex<usize>, Condvar)>;

pub struct Sender<T> {
    items: SyncSender<(T, usize)>,
    fill: Fill,
}

/// Each batch is whatever has arrived, so a program that writes one line and waits gets its answer.
pub struct Batches<T> {
    items: Receiver<(T, usize)>,
    most_items: usize,
    fill: Fill,
}

pub fn queue<T>(most_items: usize) -> (Sender<T>, Batches<T>) {
    let ((sender, items), fill) = (mpsc::sync_channel(most_items), Fill::default());
    let sender = Sender {
        items: sender,
        fill: fill.clone(),
    };
    (
        sender,
        Batches {
            items,
            most_items,
            fill,
        },
    )
}

impl<T> Sender<T> {
    /// Returns once there is room for more, or false if nobody takes the batches.
    pub fn send(&self, item: T, bytes: usize) -> bool {
        let (held, lessened) = &*self.fill;
        *lock(held) += bytes;
        let is_sent = self.items.send((item, bytes)).is_ok();
        if is_sent {
            drop(lessened.wait_while(lock(held), |held| *held >= MOST_BYTES));
        }
        is_sent
    }
}

impl<T> Iterator for Batches<T> {
    type Item = Vec<T>;

    fn next(&mut self) -> Option<Vec<T>> {
        let first = self.items.recv().ok()?;
        let others = self.items.try_iter().take(self.most_items);
        let (batch, sizes): (Vec<T>, Vec<usize>) = [first].into_iter().chain(others).unzip();
        let (held, lessened) = &*self.fill;
        *lock(held) -= sizes.iter().sum::<usize>();
        lessened.notify_one();
        Some(batch)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_batch_is_bounded_by_its_bytes_and_nothing_is_lost() {
        let (sender, batches) = queue(256);
        std::thread::spawn(move || (0..20).all(|item| sender.send(item, MOST_BYTES / 2)));
        // Time enough to queue them all, if only their number counted.
        std::thread::sleep(Duration::from_millis(100));
        let batches = Vec::from_iter(batches);
        assert!(batches.iter().all(|batch| batch.len() <= 2), "{batches:?}");
        assert_eq!(batches.concat(), Vec::from_iter(0..20));
    }
}
