//! Reads from a module's PTX how the threads of a warp, its lanes, depend on each other.
//!
//! The PTX must be optimised, so that calls are inlined and each access names its state space.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::binary::ptx::{self, Definition, Function, Instruction, names};
use crate::text::shown;

const WARP_SIZE: i64 = 32;

/// Each field holds the mangled name of the first function that shows the fact.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lanes {
    /// A lane reads what another has written, with no barrier in between. That is right only if the
    /// lanes move in step.
    pub in_step: Option<String>,
    /// The steps of a warp's sum are not `volatile`, so a compiler may keep them from the other lanes.
    pub lost_sum: Option<String>,
    /// A lane spins until another thread changes memory. If that thread is in the same warp, the
    /// loop ends only if the lanes run independently.
    pub waiting: Option<String>,
    /// A kernel takes arguments and does nothing with them, or only fails.
    pub idle: Option<String>,
    /// A function uses the tensor cores or asynchronous copies, which came with Volta or later.
    pub for_new_gpus: Option<String>,
}

impl Lanes {
    pub fn of(ptx: &str) -> Self {
        let mut lanes = Lanes::default();
        for definition in ptx::definitions(ptx) {
            let statements = definition.statements();
            let function = &Function::parse(&statements);
            let (name, strides) = (name_of(&definition), &Strides::of(function));
            let note = |fact: &mut Option<String>, test: &dyn Fn() -> bool| {
                if fact.is_none() && test() {
                    *fact = Some(name.into());
                }
            };
            // The kernels of CUB wait for other blocks, and never for their own warp.
            let is_cubs = name.starts_with("_ZN3cub") || name.starts_with("_ZN6thrust");
            let instructions = &function.instructions;
            note(&mut lanes.in_step, &|| {
                let all = exchanges(instructions, strides, |it| is_shared(it) || is_volatile(it));
                all.iter().any(|it| it.follows_a_store || it.is_a_sum())
                    || shares_without_barrier(function, strides)
            });
            note(&mut lanes.lost_sum, &|| {
                let is_plain = |it: &Instruction| is_shared(it) && !is_volatile(it);
                let parts = instructions.split(|it| it.is(&["membar", "fence"]));
                parts
                    .flat_map(|it| exchanges(it, strides, is_plain))
                    .any(|it| it.is_a_sum())
            });
            note(&mut lanes.waiting, &|| {
                let may_wait = |it: &Instruction| !is_cubs || it.is(&["atom"]);
                let mut waits = indices(function, may_wait).filter(|&at| is_wait(function, at));
                waits.any(|at| !is_for_one_lane(function, strides, at))
            });
            note(&mut lanes.idle, &|| is_idle(&definition, function));
            note(&mut lanes.for_new_gpus, &|| {
                let operations = ["mma", "wmma", "wgmma", "tcgen05", "ldmatrix", "cp"];
                function.instructions.iter().any(|it| it.is(&operations))
            });
        }
        lanes
    }
}

/// Returns a function's name for a message.
pub fn readable(function: &str) -> String {
    let demangled = cpp_demangle::Symbol::new(function)
        .ok()
        .and_then(|it| it.demangle().ok());
    format!("`{}`", shown(demangled.as_deref().unwrap_or(function)))
}

fn name_of<'a>(definition: &Definition<'a>) -> &'a str {
    // The result of a device function stands in parentheses before its name.
    let parts = definition.heading.split(['(', ')']).step_by(2);
    let mut words = parts.flat_map(str::split_whitespace);
    words
        .find(|word| !word.starts_with('.'))
        .unwrap_or_default()
}

fn indices(
    function: &Function,
    test: impl Fn(&Instruction) -> bool,
) -> impl Iterator<Item = usize> {
    (0..function.instructions.len()).filter(move |&at| test(&function.instructions[at]))
}

/// Records how much each register grows from one lane to the next, for those that follow from `threadIdx.x`.
struct Strides<'a>(FxHashMap<&'a str, i64>);

impl<'a> Strides<'a> {
    fn of(function: &Function<'a>) -> Self {
        let mut strides = Strides(FxHashMap::from_iter([("%tid.x", 1), ("%laneid", 1)]));
        for instruction in &function.instructions {
            let stride = |index| strides.get(instruction.operand(index));
            let constant = instruction.operand(2).parse::<i64>().unwrap_or(0);
            let result = match instruction.operation() {
                "mov" | "cvt" | "cvta" => stride(1),
                "add" | "or" => stride(1).wrapping_add(stride(2)),
                "sub" => stride(1).wrapping_sub(stride(2)),
                "shl" => stride(1).wrapping_shl(constant as u32),
                "mul" => stride(1).wrapping_mul(constant),
                "mad" => stride(1).wrapping_mul(constant).wrapping_add(stride(3)),
                // A mask or a remainder that keeps the lanes of a warp apart keeps their stride.
                "and" if constant & stride(1).wrapping_mul(31) == stride(1).wrapping_mul(31) => {
                    stride(1)
                }
                "rem" if constant >= WARP_SIZE => stride(1),
                _ => 0,
            };
            if result != 0 {
                strides.0.insert(instruction.operand(0), result);
            }
        }
        strides
    }

    /// Returns 0 where the stride is unknown.
    fn get(&self, register: &str) -> i64 {
        self.0.get(register).copied().unwrap_or(0)
    }
}

fn is_barrier(instruction: &Instruction) -> bool {
    instruction.is(&["bar", "barrier", "mbarrier"])
}

fn is_volatile(instruction: &Instruction) -> bool {
    instruction.has(&["volatile"])
}

/// A function that is not inlined reaches shared memory through a generic address.
fn is_shared(instruction: &Instruction) -> bool {
    instruction.has(&["shared"])
        || is_volatile(instruction) && !instruction.has(&["global", "local"])
}

/// A store to `cells[lane]`, and the loads from other lanes' cells with no barrier in between.
#[derive(Default)]
struct Exchange {
    /// How many lanes away each of those cells is.
    distances: BTreeSet<i64>,
    follows_a_store: bool,
}

impl Exchange {
    /// The steps of a sum or a scan double their distance. A stencil reads the cells between, too.
    fn is_a_sum(&self) -> bool {
        let has = |distance| self.distances.contains(&distance);
        self.distances
            .iter()
            .any(|it| has(2 * it) && has(4 * it) && !has(3 * it))
    }
}

/// Finds the exchanges among the accesses that pass the test.
fn exchanges(
    instructions: &[Instruction],
    strides: &Strides,
    test: impl Fn(&Instruction) -> bool,
) -> Vec<Exchange> {
    let mut found = Vec::new();
    for stretch in instructions.split(|it| is_barrier(it) || it.is(&["call", "ret"])) {
        let accesses = |operation| {
            let all = stretch.iter().enumerate();
            let some = all.filter(|(_, it)| it.is(&[operation]) && test(it));
            Vec::from_iter(some.filter_map(|(at, it)| Some((it.address()?, at))))
        };
        let last_loads = FxHashMap::from_iter(accesses("ld"));
        for ((base, offset), store) in accesses("st") {
            let (stride, mut exchange) = (strides.get(base), Exchange::default());
            for lanes in (1 - WARP_SIZE..WARP_SIZE).filter(|&it| it != 0 && stride != 0) {
                let cell = (base, offset.wrapping_add(lanes.wrapping_mul(stride)));
                if let Some(&load) = last_loads.get(&cell) {
                    exchange.distances.insert(lanes);
                    exchange.follows_a_store |= load > store;
                }
            }
            found.push(exchange);
        }
    }
    found
}

/// Whether a store to shared memory can reach a load with no barrier in between, where `volatile`
/// or a fence shows that the value is meant for another thread.
fn shares_without_barrier(function: &Function, strides: &Strides) -> bool {
    let instructions = &function.instructions;
    let is_fence = |it: &Instruction| it.is(&["membar", "fence"]) && it.has(&["cta"]);
    // A function with `__syncwarp` or cooperative groups was written for independent lanes.
    let knows_volta = |it: &Instruction| it.opcode == "bar.warp.sync" || it.is(&["barrier"]);
    if instructions.iter().any(knows_volta)
        || !instructions
            .iter()
            .any(|it| is_fence(it) || is_shared(it) && is_volatile(it))
    {
        return false;
    }
    // Taking a lock is as good as a barrier. The compiler may put the first try before the loop.
    let waits = indices(function, can_poll).filter(|&at| is_wait(function, at));
    let locks = FxHashSet::from_iter(waits.map(|at| instructions[at].address()));
    let stops = |it: &Instruction| is_barrier(it) || can_poll(it) && locks.contains(&it.address());
    let stops = Vec::from_iter(instructions.iter().map(stops));
    let after = |starts| function.reached(starts, |_, next| !stops[next]);

    let mut stores = FxHashMap::<_, Vec<usize>>::default();
    for at in indices(function, |it| it.is(&["st"]) && is_shared(it)) {
        let store = &instructions[at];
        stores
            .entry((store.address(), is_volatile(store)))
            .or_default()
            .push(at);
    }
    stores
        .into_iter()
        .any(|((address, is_volatile_store), starts)| {
            let is_reached = after(starts);
            let is_fenced = after(
                indices(function, is_fence)
                    .filter(|&at| is_reached[at])
                    .collect(),
            );
            let is_one_cell_per_lane = address.is_some_and(|(base, _)| strides.get(base) != 0);
            indices(function, |it| it.is(&["ld"]) && is_shared(it)).any(|at| {
                let load = &instructions[at];
                let is_own_cell = is_one_cell_per_lane && load.address() == address;
                !is_own_cell
                    && (is_fenced[at] || is_reached[at] && (is_volatile_store || is_volatile(load)))
            })
        })
}

/// Whether the instruction reads memory in a way that can be repeated to no effect.
fn can_poll(instruction: &Instruction) -> bool {
    match instruction.operation() {
        "ld" => instruction.has(&["volatile", "relaxed", "acquire", "cv"]),
        "atom" => instruction.has(&["cas", "exch", "or"]) || instruction.operand(2) == "0",
        _ => false,
    }
}

fn writes_memory(instruction: &Instruction) -> bool {
    instruction.is(&["st", "atom", "red", "sust"]) && !instruction.has(&["param", "local"])
}

/// Whether a loop repeats this access, unchanged, until its result changes. A compare-and-swap loop
/// that makes progress changes its operands, and a lock for old GPUs is released inside its loop.
fn is_wait(function: &Function, poll: usize) -> bool {
    let instructions = &function.instructions;
    if !can_poll(&instructions[poll]) {
        return false;
    }
    let body = function.loop_around(poll);
    let others = || {
        body.iter()
            .filter(|&&at| at != poll)
            .map(|&at| &instructions[at])
    };
    if others().any(|it| writes_memory(it) || is_barrier(it) || it.is(&["vote", "shfl"])) {
        return false;
    }
    let mut changing = FxHashSet::from_iter(body.iter().flat_map(|&at| instructions[at].results()));
    for instruction in others().filter(|it| it.is(&["mov", "cvt", "cvta", "add", "mul", "shl"])) {
        if !instruction.sources().any(|it| changing.contains(it)) {
            changing.remove(instruction.operand(0));
        }
    }
    // The second round follows a value that is carried to the top of the loop.
    let mut polled = FxHashSet::from_iter(instructions[poll].results());
    for instruction in others().chain(others()) {
        if instruction.sources().any(|it| polled.contains(it)) {
            polled.extend(instruction.results());
        }
    }
    let ends_on_result = |&at: &usize| {
        function.successors(at).any(|next| !body.contains(&next))
            && instructions[at].sources().any(|it| polled.contains(it))
    };
    !instructions[poll].sources().any(|it| changing.contains(it)) && body.iter().any(ends_on_result)
}

/// Whether every path to the instruction passes a test such as `threadIdx.x == 0`.
fn is_for_one_lane(function: &Function, strides: &Strides, at: usize) -> bool {
    let instructions = &function.instructions;
    // Each predicate is mapped to the value that it has for at most one lane.
    let mut tests = FxHashMap::<&str, bool>::default();
    for instruction in instructions {
        let [first, second] = [1, 2].map(|index| instruction.operand(index));
        let has = |value| {
            [first, second]
                .iter()
                .any(|it| tests.get(it) == Some(&value))
        };
        let value = match instruction.operation() {
            "setp"
                if strides.get(first) != strides.get(second) && instruction.has(&["eq", "ne"]) =>
            {
                Some(instruction.has(&["eq"]))
            }
            "and" => has(true).then_some(true),
            "or" => has(false).then_some(false),
            "not" => tests.get(first).map(|it| !it),
            _ => None,
        };
        tests.extend(value.map(|value| (instruction.operand(0), value)));
    }
    let is_taken_by_one = |from: usize, to: usize| {
        let guard = instructions[from].guard.unwrap_or_default();
        let value = names(guard).next().and_then(|it| tests.get(it));
        let is_guard_true = function.jump(from) == Some(to);
        instructions[from].is(&["bra"]) && value == Some(&(is_guard_true != guard.starts_with('!')))
    };
    !function.reached(vec![0], |from, to| !is_taken_by_one(from, to))[at]
}

fn is_idle(definition: &Definition, function: &Function) -> bool {
    let has = |test: fn(&Instruction) -> bool| function.instructions.iter().any(test);
    let fails = has(|it| it.is(&["trap"]) || it.operands.contains(&"__assertfail"));
    // A kernel with a loop may be there to let time pass.
    let has_loop =
        (0..function.instructions.len()).any(|at| function.jump(at).is_some_and(|it| it <= at));
    definition.heading.contains(".entry")
        && definition.heading.contains(".param")
        && !has(writes_memory)
        && !has_loop
        && (fails || !has(|it| it.is(&["call"])))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Folder, toolkit_roots};

    #[test]
    fn with_toolkit_each_kernel_shows_the_facts_that_its_name_says() {
        let folder = Folder::new();
        folder.write("kernels.cu", include_str!("kernels.cu"));
        for root in toolkit_roots() {
            folder.sh(&format!(
                "{}/bin/nvcc -w -ptx -arch=sm_75 -lineinfo -Xcicc=--Xopt,-disable-JumpThreadingPass kernels.cu",
                root.display()
            ));
            let text = std::fs::read_to_string(folder.path("kernels.ptx")).unwrap();
            let definitions = ptx::definitions(&text);
            assert_eq!((definitions.len(), ptx::target(&text)), (22, Some(75)));
            for definition in definitions {
                let name = name_of(&definition);
                let if_named = |fact| name.contains(fact).then(|| name.to_owned());
                let wanted = Lanes {
                    in_step: if_named("in_step"),
                    lost_sum: if_named("lost_sum"),
                    waiting: if_named("waiting"),
                    idle: if_named("idle"),
                    for_new_gpus: None,
                };
                assert_eq!(
                    Lanes::of(&[definition.heading, definition.body].concat()),
                    wanted
                );
            }
        }
    }
}
