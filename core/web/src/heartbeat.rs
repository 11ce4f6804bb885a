//! Keeps asking whether the cluster answers. A watch that is silent proves nothing: its server may be gone.

use std::time::Duration;

use tokio::time::sleep;

use crate::clock::{Time, now};
use crate::hedge::hedged;
use crate::{App, reports};

const PAUSE: Duration = Duration::from_secs(2);
/// An answer that takes longer does not count.
const PATIENCE: Duration = Duration::from_secs(4);
/// After a longer silence, the watches may have missed something. It is more than two slow answers and the pause between
/// them, and less than the page takes to go stale.
const LONGEST_SILENCE: Time = 11_000;

/// Tells the board of each answer. Returns when the cluster answers again after a silence, whether that was the
/// cluster's, the network's, or this process's own.
pub(crate) async fn until_back(app: &App) {
    let mut last = now();
    loop {
        let ping = || async {
            let sent = now();
            app.pkg.ping().await.map(|()| sent)
        };
        match hedged(PATIENCE, ping, || app.board.state().silence.clear()).await {
            Ok(sent) if u128::from(now().abs_diff(sent)) > PATIENCE.as_millis() => continue,
            Ok(_) if now().abs_diff(last) > LONGEST_SILENCE => return,
            Ok(sent) => {
                let mut state = app.board.state();
                (state.heard, state.silence, last) = (sent, Vec::new(), sent);
            }
            Err(error) => app.board.state().silence = reports(&error),
        }
        sleep(PAUSE).await;
    }
}
