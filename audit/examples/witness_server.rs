//! Serves a witness over HTTP, for a second machine to run.
//!
//! ```sh
//! cargo run -p kumiki-audit --features witness --example witness_server -- \
//!     witness.example.org STATE_DIR 127.0.0.1:7380 ORIGIN VKEY [ORIGIN VKEY]...
//! ```
//!
//! It prints the line to put in a policy. Its key is made in `STATE_DIR` on first use.

use std::io::Read;
use std::path::Path;
use std::process::ExitCode;
use std::thread;

use kumiki_audit::{SignerKey, Witness, WitnessResponse};
use tiny_http::{Header, Method, Request, Response, Server};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const USAGE: &str = "usage: witness_server NAME STATE_DIR ADDRESS ORIGIN VKEY [ORIGIN VKEY]...";

fn main() -> ExitCode {
    let Err(error) = serve(&std::env::args().skip(1).collect::<Vec<_>>()) else {
        return ExitCode::SUCCESS;
    };
    eprintln!("witness_server: {error}");
    ExitCode::from(2)
}

fn serve(args: &[String]) -> Result {
    let [name, state, address, logs @ ..] = args else { return Err(USAGE.into()) };
    let (logs @ [_, ..], []) = logs.as_chunks() else { return Err(USAGE.into()) };
    let key = SignerKey::load_or_generate(Path::new(state).join("witness.key"), name)?;
    let mut witness = Witness::open(state, key)?;
    for [origin, key] in logs {
        witness = witness.log(origin, key.parse()?);
    }

    let server = Server::http(address)?;
    println!("witness {name} {} http://{}", witness.key(), server.server_addr());
    for request in server.incoming_requests() {
        let witness = witness.clone();
        // A client that is slow to send its request must not hold up the others.
        thread::spawn(move || {
            answer(&witness, request).unwrap_or_else(|error| eprintln!("{error}"))
        });
    }
    Ok(())
}

fn answer(witness: &Witness, mut request: Request) -> Result {
    let answer = if (request.method(), request.url()) == (&Method::Post, "/add-checkpoint") {
        let mut body = Vec::new();
        request.as_reader().take(Witness::MAX_REQUEST_BYTES as u64 + 1).read_to_end(&mut body)?;
        witness.add_checkpoint(&body)
    } else {
        WitnessResponse::new(404, "only POST /add-checkpoint is served\n")
    };
    // A fork is evidence against the log, and a failure of the state needs an operator.
    if matches!(answer.status(), 422 | 500) {
        eprint!("answered {}: {}", answer.status(), answer.body());
    }
    let content_type = Header::from_bytes("Content-Type", answer.content_type());
    let response = Response::from_data(answer.body())
        .with_status_code(answer.status())
        .with_header(content_type.map_err(|()| "the content type is not ASCII")?);
    Ok(request.respond(response)?)
}
