//! What `race.py` cannot do from Python: a fast relay, the floor, and measures taken in process.

#[path = "../../crates/component/src/kinds.rs"]
mod kinds;
mod network;
mod simulated;
mod step;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Outcome {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["relay", upstream, latency_ms] => network::relay(upstream, latency_ms.parse()?)?,
        ["floor", url, prefix, count, width] => {
            network::floor(url, prefix, count.parse()?, width.parse()?).await?
        }
        ["step"] => println!("{}", step::measure().await?),
        ["roll"] => println!("{}", simulated::roll().await?),
        ["throttle"] => println!("{}", simulated::throttle().await?),
        _ => return Err("run ./x bench".into()),
    }
    Ok(())
}
