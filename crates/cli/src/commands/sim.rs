//! `ekstep sim`.

use std::sync::Arc;

use ekstep_host::Clock;
use ekstep_sim::Cloud;
use parking_lot::Mutex;
use tokio::net::TcpListener;

use super::{Done, SUCCESS};
use crate::args::Shared;
use crate::failure::about;
use crate::{simulated, view};

pub async fn serve(shared: &Shared, address: &str) -> Done {
    let listener =
        TcpListener::bind(address).await.map_err(about(format!("cannot listen on {address}")))?;
    let address = listener.local_addr()?;
    view::out(format!("http://{address}"));
    view::ensure_shown()?;
    if !address.ip().is_loopback() {
        view::warn(
            "the simulator accepts any credentials, and other machines can reach this address",
        );
    }
    let cloud = Arc::new(Mutex::new(Cloud::new(simulated::settings(shared, None))));
    let clock = shared.real_clock();
    ekstep_sim::serve(listener, cloud, move || clock.now_ms()).await?;
    SUCCESS
}
