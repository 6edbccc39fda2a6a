//! Reads the functions of a PTX file as instructions with their control flow.

use std::collections::{BTreeSet, VecDeque};

use rustc_hash::FxHashMap;

/// The text of one kernel or device function.
pub struct Definition<'a> {
    /// The lines from `.entry` or `.func` to the end of the parameters.
    pub heading: &'a str,
    pub body: &'a str,
}

pub struct Instruction<'a> {
    /// The predicate without its `@`, as in `!%p1`.
    pub guard: Option<&'a str>,
    /// The operation with its modifiers, as in `ld.volatile.shared.u32`.
    pub opcode: &'a str,
    pub operands: Vec<&'a str>,
}

pub struct Function<'a> {
    pub instructions: Vec<Instruction<'a>>,
    /// The index of the instruction that each branch jumps to, by the index of the branch.
    jumps: FxHashMap<usize, usize>,
}

/// The number of the architecture that the `.target` directive names.
pub fn target(ptx: &str) -> Option<u32> {
    let name = ptx.lines().find_map(|it| it.strip_prefix(".target sm_"))?;
    name.split(|it: char| !it.is_ascii_digit())
        .next()?
        .parse()
        .ok()
}

fn without_comment(line: &str) -> &str {
    line.split("//").next().unwrap_or_default()
}

pub fn definitions(ptx: &str) -> Vec<Definition<'_>> {
    let (mut definitions, mut heading, mut body) = (Vec::new(), None, 0);
    let (mut depth, mut at) = (0, 0);
    for line in ptx.split_inclusive('\n') {
        let code = without_comment(line);
        if depth == 0 {
            body = at;
            if code
                .split_whitespace()
                .any(|it| it == ".entry" || it == ".func")
            {
                heading = Some(at);
            }
        }
        at += line.len();
        depth = (depth + code.matches('{').count()).saturating_sub(code.matches('}').count());
        // A semicolon at the top level ends a declaration that has no body.
        if depth == 0
            && code.contains(['}', ';'])
            && let Some(start) = heading.take()
            && code.contains('}')
        {
            definitions.push(Definition {
                heading: &ptx[start..body],
                body: &ptx[body..at],
            });
        }
    }
    definitions
}

impl Definition<'_> {
    /// The body without comments and source positions, which `Function::parse` takes.
    pub fn statements(&self) -> String {
        let lines = self.body.lines().map(|line| without_comment(line).trim());
        Vec::from_iter(
            lines.filter(|line| !line.starts_with(".loc\t") && !line.starts_with(".loc ")),
        )
        .join(" ")
    }
}

fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || "%_$.".contains(character)
}

/// The registers, symbols and numbers in an operand.
pub fn names(operand: &str) -> impl Iterator<Item = &str> {
    operand
        .split(|it| !is_in_name(it))
        .filter(|it| !it.is_empty())
}

impl<'a> Instruction<'a> {
    fn parse(statement: &'a str) -> Self {
        let first_word = |text: &'a str| {
            let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
            (word, rest.trim_start())
        };
        let (guard, statement) = match statement.strip_prefix('@').map(first_word) {
            Some((guard, rest)) => (Some(guard), rest),
            None => (None, statement),
        };
        let (opcode, rest) = first_word(statement);
        let mut depth = 0;
        let is_separator = |character| {
            depth += i32::from("[{(".contains(character)) - i32::from("]})".contains(character));
            character == ',' && depth == 0
        };
        let operands = rest.split(is_separator).map(str::trim).collect();
        Instruction {
            guard,
            opcode,
            operands,
        }
    }

    pub fn operation(&self) -> &'a str {
        self.opcode.split('.').next().unwrap_or_default()
    }

    pub fn is(&self, operations: &[&str]) -> bool {
        operations.contains(&self.operation())
    }

    pub fn has(&self, modifiers: &[&str]) -> bool {
        self.opcode
            .split(['.', ':'])
            .skip(1)
            .any(|it| modifiers.contains(&it))
    }

    pub fn operand(&self, index: usize) -> &'a str {
        self.operands.get(index).copied().unwrap_or_default()
    }

    fn has_result(&self) -> bool {
        !self.operand(0).starts_with('[') && !self.is(&["bra", "bar", "barrier", "nanosleep"])
    }

    /// The registers that the instruction writes.
    pub fn results(&self) -> impl Iterator<Item = &'a str> {
        names(if self.has_result() {
            self.operand(0)
        } else {
            ""
        })
    }

    /// The registers, symbols and numbers that the instruction reads.
    pub fn sources(&self) -> impl Iterator<Item = &'a str> {
        let operands = self.operands.iter().skip(self.has_result().into()).copied();
        operands.chain(self.guard).flat_map(names)
    }

    /// The base and the offset of the memory operand.
    pub fn address(&self) -> Option<(&'a str, i64)> {
        let inside = self
            .operands
            .iter()
            .find_map(|it| it.strip_prefix('[')?.strip_suffix(']'))?;
        let (base, offset) = inside.split_once('+').unwrap_or((inside, "0"));
        Some((base.trim(), offset.trim().parse().ok()?))
    }
}

impl<'a> Function<'a> {
    pub fn parse(statements: &'a str) -> Self {
        let (mut instructions, mut labels) = (Vec::new(), FxHashMap::<_, Vec<_>>::default());
        for mut statement in statements.split(';') {
            loop {
                statement = statement.trim_start_matches([' ', '\t', '{', '}']);
                let label = statement.split_once(':');
                let is_label = |(name, rest): &(&str, &str)| {
                    name.chars().all(is_in_name) && !rest.starts_with(':')
                };
                let Some((name, rest)) = label.filter(is_label) else {
                    break;
                };
                labels.entry(name).or_default().push(instructions.len());
                statement = rest;
            }
            if !statement.starts_with('.') {
                instructions.push(Instruction::parse(statement));
            }
        }
        // Inline PTX may repeat a label in a scope of its own, so the nearest label counts.
        let jump = |(at, branch): (usize, &Instruction)| {
            let places = labels
                .get(branch.operand(0))
                .filter(|_| branch.is(&["bra"]))?;
            Some((at, *places.iter().min_by_key(|it| it.abs_diff(at))?))
        };
        let jumps = instructions.iter().enumerate().filter_map(jump).collect();
        Function {
            instructions,
            jumps,
        }
    }

    /// The instruction that the branch at this index jumps to.
    pub fn jump(&self, at: usize) -> Option<usize> {
        self.jumps.get(&at).copied()
    }

    /// The instructions that can run right after this one.
    pub fn successors(&self, at: usize) -> impl Iterator<Item = usize> {
        let instruction = &self.instructions[at];
        let goes_on =
            instruction.guard.is_some() || !instruction.is(&["bra", "ret", "exit", "trap"]);
        let next = goes_on.then_some(at + 1).into_iter().chain(self.jump(at));
        next.filter(|&it| it < self.instructions.len())
    }

    /// Marks the instructions that can run after one of `starts`, along the edges that `follows`
    /// accepts.
    pub fn reached(
        &self,
        mut starts: Vec<usize>,
        follows: impl Fn(usize, usize) -> bool,
    ) -> Vec<bool> {
        let mut is_reached = vec![false; self.instructions.len()];
        while let Some(at) = starts.pop() {
            for next in self.successors(at).filter(|&next| follows(at, next)) {
                if !std::mem::replace(&mut is_reached[next], true) {
                    starts.push(next);
                }
            }
        }
        is_reached
    }

    /// Searches breadth first from `start`. Returns the instructions in the order in which they are
    /// reached, each with the instruction before it.
    fn search(&self, start: usize) -> Vec<(usize, usize)> {
        let (mut found, mut is_found) = (Vec::new(), vec![false; self.instructions.len()]);
        let mut queue = VecDeque::from([start]);
        while let Some(at) = queue.pop_front() {
            for next in self.successors(at) {
                if !std::mem::replace(&mut is_found[next], true) {
                    found.push((next, at));
                    queue.push_back(next);
                }
            }
        }
        found
    }

    /// The instructions of the innermost loop around this one. The set is empty outside of loops.
    pub fn loop_around(&self, start: usize) -> BTreeSet<usize> {
        let previous = FxHashMap::from_iter(self.search(start));
        let mut cycle = BTreeSet::new();
        let mut at = start;
        while let Some(&before) = previous.get(&at).filter(|_| cycle.insert(at)) {
            at = before;
        }
        if cycle.is_empty() {
            return cycle;
        }
        // The loop is entered at its header, and holds every path from there to the jump back.
        let mut from_entry = [0]
            .into_iter()
            .chain(self.search(0).into_iter().map(|it| it.0));
        let Some(header) = from_entry.find(|it| cycle.contains(it)) else {
            return cycle;
        };
        let mut predecessors = vec![Vec::new(); self.instructions.len()];
        for at in 0..self.instructions.len() {
            self.successors(at)
                .for_each(|next| predecessors[next].push(at));
        }
        let (mut body, mut left) = (BTreeSet::from([header]), vec![previous[&header]]);
        while let Some(at) = left.pop() {
            if body.insert(at) {
                left.extend(&predecessors[at]);
            }
        }
        body
    }
}
