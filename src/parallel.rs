//! Work shared between threads, with results taken in order.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use crate::error::{Error, Result};

/// The number of cores that this process may use.
pub(crate) fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// How many [`Workers`] there are with the calling thread, or 1 if it is not one.
pub(crate) fn pool_threads() -> usize {
    if rayon::current_thread_index().is_some() { rayon::current_num_threads() } else { 1 }
}

/// Locks, carrying on after another thread's panic: rayon raises that panic again by itself.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Asks work on other threads to stop with an error. Its clones are one and the same.
#[derive(Clone, Debug, Default)]
pub(crate) struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    /// Asks for the stop.
    pub(crate) fn raise(&self) {
        self.0.store(true, Ordering::SeqCst);
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.0.load(Ordering::SeqCst) { Err(Error::invalid("interrupted")) } else { Ok(()) }
    }
}

/// A fixed number of threads. With one, work runs on the calling thread.
pub(crate) struct Workers {
    pool: Option<rayon::ThreadPool>,
    interrupt: Interrupt,
}

struct Queue<T, S> {
    started: usize,
    consumed: usize,
    ready: BTreeMap<usize, Result<T>>,
    /// Absent while a worker is feeding it.
    sink: Option<S>,
    stopped: bool,
    error: Option<Error>,
}

impl<T, S> Queue<T, S> {
    /// The result whose turn it is, if it is ready.
    fn take_next(&mut self) -> Option<Result<T>> {
        self.ready.remove(&self.consumed)
    }
}

/// Stops the other workers if this one unwinds, so that none waits for ever.
struct StopOnPanic<'a, T, S> {
    queue: &'a Mutex<Queue<T, S>>,
    turn: &'a Condvar,
}

impl<T, S> Drop for StopOnPanic<'_, T, S> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            lock(self.queue).stopped = true;
            self.turn.notify_all();
        }
    }
}

fn start_pool(threads: usize) -> Result<rayon::ThreadPool> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    pool.map_err(|cause| Error::invalid(format!("cannot start {threads} threads ({cause}); ask for fewer")))
}

impl Workers {
    /// Starts `threads` threads.
    pub(crate) fn new(threads: usize) -> Result<Self> {
        if threads <= 1 {
            return Ok(Self { pool: None, interrupt: Interrupt::default() });
        }
        Ok(Self { pool: Some(start_pool(threads)?), interrupt: Interrupt::default() })
    }

    /// These threads, which start no more items once `interrupt` is raised.
    pub(crate) fn heeding(self, interrupt: &Interrupt) -> Self {
        Self { interrupt: interrupt.clone(), ..self }
    }

    /// How many threads there are.
    pub(crate) fn count(&self) -> usize {
        self.pool.as_ref().map_or(1, rayon::ThreadPool::current_num_threads)
    }

    /// Runs work that shares itself out through rayon, on these threads and no others.
    pub(crate) fn install<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        match &self.pool {
            Some(pool) => pool.install(work),
            None => start_pool(1)?.install(work),
        }
    }

    /// Runs `work` once on every thread.
    pub(crate) fn each<T: Send>(&self, work: impl Fn() -> T + Sync) -> Vec<T> {
        match &self.pool {
            Some(pool) => pool.broadcast(|_| work()),
            None => vec![work()],
        }
    }

    /// What `work` gives for each of `0..count`, or the error of the earliest that fails.
    pub(crate) fn map<T: Send>(&self, count: usize, work: impl Fn(usize) -> Result<T> + Sync) -> Result<Vec<T>> {
        let mut results = Vec::with_capacity(count);
        let keep = |result| {
            results.push(result);
            Ok(())
        };
        self.ordered(count, usize::MAX, |(): &mut (), item| work(item), keep)?;
        Ok(results)
    }

    /// Runs `work` for `0..count` and hands the results to `sink` in that order, as they come.
    ///
    /// Each thread keeps one `State` between its items. At most `ahead` results per thread wait for
    /// their turn, which bounds memory. The error returned is that of the earliest failed item.
    pub(crate) fn ordered<State: Default, T: Send>(
        &self,
        count: usize,
        ahead: usize,
        work: impl Fn(&mut State, usize) -> Result<T> + Sync,
        sink: impl FnMut(T) -> Result<()> + Send,
    ) -> Result<()> {
        let ready = BTreeMap::new();
        let queue = Mutex::new(Queue { started: 0, consumed: 0, ready, sink: Some(sink), stopped: false, error: None });
        let turn = Condvar::new();
        let window = ahead.saturating_mul(self.count());
        self.each(|| {
            let _guard = StopOnPanic { queue: &queue, turn: &turn };
            let mut state = State::default();
            let mut shared = lock(&queue);
            while !shared.stopped && shared.started < count {
                if shared.started - shared.consumed >= window {
                    shared = turn.wait(shared).unwrap_or_else(PoisonError::into_inner);
                    continue;
                }
                let item = shared.started;
                shared.started += 1;
                drop(shared);
                let result = self.interrupt.check().and_then(|()| work(&mut state, item));
                shared = lock(&queue);
                shared.ready.insert(item, result);
                let Some(mut sink) = shared.sink.take() else { continue };
                while let Some(result) = shared.take_next() {
                    drop(shared);
                    let outcome = result.and_then(&mut sink);
                    shared = lock(&queue);
                    match outcome {
                        Ok(()) => shared.consumed += 1,
                        Err(error) => {
                            shared.stopped = true;
                            shared.error = Some(error);
                        }
                    }
                    turn.notify_all();
                }
                shared.sink = Some(sink);
            }
        });
        match lock(&queue).error.take() {
            Some(error) => Err(error),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_arrive_in_order_and_the_first_error_wins() {
        for threads in [1, 4] {
            let mut seen = Vec::new();
            let work = |(): &mut (), n| if n >= 700 { Err(Error::invalid(format!("{n}"))) } else { Ok(n) };
            let outcome = Workers::new(threads).unwrap().ordered(1000, 2, work, |n| {
                seen.push(n);
                Ok(())
            });
            assert_eq!(outcome.unwrap_err().to_string(), "700");
            assert_eq!(seen, (0..700).collect::<Vec<_>>());
        }
    }
}
