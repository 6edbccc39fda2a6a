//! The signs of shuffles and votes without `_sync`, which only the old warp scheduling has.

use crate::inspect::messages::{Fault, Message};
use crate::mend::{Case, Text};

pub const SHUFFLES: [&str; 4] = ["__shfl", "__shfl_up", "__shfl_down", "__shfl_xor"];
pub const VOTES: [&str; 3] = ["__any", "__all", "__ballot"];

fn is_unsynced(message: &Message) -> bool {
    matches!(message.fault, Fault::UnsyncedInstruction(_))
}

/// Whether a compile has failed on such calls, or on inline PTX without `.sync`.
pub fn are_missed(case: &Case) -> bool {
    let is_shuffle = |word: &str| SHUFFLES.contains(&word);
    // With overloads of the source's own, the error is about the arguments and not about the name.
    let is_refused = || {
        case.words_of_refused_calls()
            .iter()
            .any(|it| is_shuffle(it))
    };
    case.is_cuda()
        && (case
            .errors()
            .any(|it| is_unsynced(it) || it.names().any(is_shuffle))
            || is_refused())
}

/// Whether a compile has left a vote without `.sync` in its PTX. Only ptxas refuses such a vote, so
/// on a line for PTX alone the driver would refuse it when the program starts.
pub fn have_slipped_through(case: &Case) -> bool {
    let is_ptx = || case.setup.line.has(&["-ptx", "--ptx"]) && case.compiled.output.is_some();
    case.messages().all().any(is_unsynced) && (is_ptx() || case.compiled.has_only_ptx())
}

pub fn are_in(text: &Text) -> bool {
    SHUFFLES
        .iter()
        .chain(&VOTES)
        .any(|name| text.calls(name).next().is_some())
}

/// Whether the source is certain to fail on them.
pub fn are_needed_by(text: &Text) -> bool {
    SHUFFLES.iter().chain(&VOTES).any(|name| text.needs(name))
}
