//! Python's pickle format, read as data. A call is recorded and never made, so no file can run
//! code. The opcodes are those that `pickletools` documents for protocols 2 to 5.

use std::collections::HashMap;
use std::io::{self, BufRead, Read};

/// A state dictionary takes about a hundred bytes for each tensor.
const MOST_BYTES: u64 = 1 << 24;

/// Objects name each other by number, so sharing, cycles and deep nesting cost nothing.
#[derive(Clone, Copy)]
pub struct Id(usize);

pub enum Object {
    None,
    Bool(bool),
    Int(i64),
    Text(String),
    /// A class or function, as `module.name`.
    Global(String),
    /// A list or tuple.
    Sequence(Vec<Id>),
    /// Keys and values in turn.
    Dict(Vec<Id>),
    Call {
        function: Id,
        arguments: Id,
    },
    /// A description of something that is kept outside the pickle.
    Persistent(Id),
    /// Something that no tensor is described with, such as a float.
    Opaque,
}

pub struct Pickle {
    objects: Vec<Object>,
    pub root: Id,
}

pub fn invalid(cause: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.into())
}

fn malformed() -> io::Error {
    invalid("its pickle is malformed")
}

impl Pickle {
    /// Leaves `input` just after the pickle.
    pub fn read(input: &mut impl BufRead) -> io::Result<Self> {
        let mut machine = Machine {
            input: input.take(MOST_BYTES),
            heap: Self {
                objects: Vec::new(),
                root: Id(0),
            },
            stack: Vec::new(),
            marks: Vec::new(),
            memo: HashMap::new(),
        };
        loop {
            match machine.bytes()? {
                [b'.'] => break,
                [opcode] => machine.step(opcode)?,
            }
        }
        machine.heap.root = machine.pop()?;
        Ok(machine.heap)
    }

    pub fn get(&self, id: Id) -> &Object {
        &self.objects[id.0]
    }

    pub fn text(&self, id: Id) -> Option<&str> {
        match self.get(id) {
            Object::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn global(&self, id: Id) -> Option<&str> {
        match self.get(id) {
            Object::Global(name) => Some(name),
            _ => None,
        }
    }

    pub fn count(&self, id: Id) -> Option<usize> {
        match self.get(id) {
            Object::Int(number) => usize::try_from(*number).ok(),
            _ => None,
        }
    }

    pub fn sequence(&self, id: Id) -> Option<&[Id]> {
        match self.get(id) {
            Object::Sequence(items) => Some(items),
            _ => None,
        }
    }

    /// The function's name and its arguments.
    pub fn call(&self, id: Id) -> Option<(&str, &[Id])> {
        match *self.get(id) {
            Object::Call {
                function,
                arguments,
            } => Some((self.global(function)?, self.sequence(arguments)?)),
            _ => None,
        }
    }

    /// The entries of a dictionary whose keys are text.
    pub fn entries(&self, id: Id) -> Vec<(&str, Id)> {
        let entry = |pair: &[Id]| match *pair {
            [key, value] => Some((self.text(key)?, value)),
            _ => None,
        };
        match (self.get(id), self.call(id)) {
            (Object::Dict(items), _) => items.chunks(2).filter_map(entry).collect(),
            // Python 2 gives an ordered dictionary its pairs as an argument.
            (_, Some((ORDERED_DICT, &[pairs]))) => {
                let pairs = self.sequence(pairs).unwrap_or_default().iter();
                pairs
                    .filter_map(|&pair| entry(self.sequence(pair)?))
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn persistent(&self) -> impl Iterator<Item = Id> {
        self.objects.iter().filter_map(|object| match object {
            Object::Persistent(description) => Some(*description),
            _ => None,
        })
    }
}

const ORDERED_DICT: &str = "collections.OrderedDict";

struct Machine<R> {
    input: R,
    heap: Pickle,
    stack: Vec<Id>,
    /// Heights of `stack`.
    marks: Vec<usize>,
    memo: HashMap<u64, Id>,
}

impl<R: BufRead> Machine<R> {
    /// An opcode that works on the stack or the memo, or else one that makes an object.
    fn step(&mut self, opcode: u8) -> io::Result<()> {
        match opcode {
            // PROTO, FRAME
            0x80 => _ = self.bytes::<1>()?,
            0x95 => _ = self.bytes::<8>()?,
            // MARK
            b'(' => self.marks.push(self.stack.len()),
            // BINPUT, LONG_BINPUT, MEMOIZE
            b'q' | b'r' | 0x94 => {
                let slot = match opcode {
                    b'q' => self.unsigned::<1>()?,
                    b'r' => self.unsigned::<4>()?,
                    _ => self.memo.len() as u64,
                };
                self.memo.insert(slot, self.top()?);
            }
            // BINGET, LONG_BINGET
            b'h' | b'j' => {
                let slot = match opcode {
                    b'h' => self.unsigned::<1>()?,
                    _ => self.unsigned::<4>()?,
                };
                self.stack
                    .push(*self.memo.get(&slot).ok_or_else(malformed)?);
            }
            // APPEND, SETITEM, and for many items APPENDS, SETITEMS, ADDITEMS
            b'a' | b's' | b'e' | b'u' | 0x90 => {
                let added = match opcode {
                    b'a' => self.pop_many(1)?,
                    b's' => self.pop_many(2)?,
                    _ => self.pop_to_mark()?,
                };
                let target = self.top()?;
                if let Object::Sequence(items) | Object::Dict(items) =
                    &mut self.heap.objects[target.0]
                {
                    items.extend(added);
                }
            }
            // BUILD sets attributes, and none of them describes a tensor.
            b'b' => _ = self.pop()?,
            _ => {
                let object = self.make(opcode)?;
                self.stack.push(Id(self.heap.objects.len()));
                self.heap.objects.push(object);
            }
        }
        Ok(())
    }

    fn make(&mut self, opcode: u8) -> io::Result<Object> {
        Ok(match opcode {
            b'N' => Object::None,
            0x88 | 0x89 => Object::Bool(opcode == 0x88),
            // BININT1, BININT2, BININT, LONG1
            b'K' => Object::Int(u8::from_le_bytes(self.bytes()?).into()),
            b'M' => Object::Int(u16::from_le_bytes(self.bytes()?).into()),
            b'J' => Object::Int(i32::from_le_bytes(self.bytes()?).into()),
            0x8a => long(&self.counted::<1>()?),
            // BINFLOAT
            b'G' => self.bytes::<8>().map(|_| Object::Opaque)?,
            // The short and long forms of BINUNICODE, of Python 2's BINSTRING, and of BINBYTES
            0x8c | b'U' | b'C' => Object::Text(lossy(&self.counted::<1>()?)),
            b'X' | b'T' | b'B' => Object::Text(lossy(&self.counted::<4>()?)),
            // EMPTY_TUPLE, EMPTY_LIST, EMPTY_SET; TUPLE1 to TUPLE3; TUPLE, FROZENSET
            b')' | b']' | 0x8f => Object::Sequence(Vec::new()),
            0x85..=0x87 => Object::Sequence(self.pop_many(usize::from(opcode - 0x84))?),
            b't' | 0x91 => Object::Sequence(self.pop_to_mark()?),
            b'}' => Object::Dict(Vec::new()),
            // GLOBAL, STACK_GLOBAL
            b'c' => global(&self.line()?, &self.line()?)?,
            0x93 => {
                let (name, module) = (self.pop()?, self.pop()?);
                let text = |id| self.heap.text(id).ok_or_else(malformed);
                global(text(module)?, text(name)?)?
            }
            // REDUCE, NEWOBJ
            b'R' | 0x81 => {
                let (arguments, function) = (self.pop()?, self.pop()?);
                match (self.heap.global(function), self.heap.sequence(arguments)) {
                    (Some(ORDERED_DICT), Some([])) => Object::Dict(Vec::new()),
                    _ => Object::Call {
                        function,
                        arguments,
                    },
                }
            }
            // BINPERSID
            b'Q' => Object::Persistent(self.pop()?),
            _ => {
                return Err(invalid(format!(
                    "its pickle has the unknown opcode {opcode:#04x}"
                )));
            }
        })
    }

    fn bytes<const N: usize>(&mut self) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        self.input.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    fn unsigned<const N: usize>(&mut self) -> io::Result<u64> {
        let mut wide = [0; 8];
        wide[..N].copy_from_slice(&self.bytes::<N>()?);
        Ok(u64::from_le_bytes(wide))
    }

    /// Bytes that follow their count, which takes `N` bytes. If they are cut short, the next
    /// opcode is missing too.
    fn counted<const N: usize>(&mut self) -> io::Result<Vec<u8>> {
        let count = self.unsigned::<N>()?;
        let mut bytes = Vec::new();
        (&mut self.input).take(count).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn line(&mut self) -> io::Result<String> {
        let mut bytes = Vec::new();
        self.input.read_until(b'\n', &mut bytes)?;
        Ok(lossy(bytes.trim_ascii_end()))
    }

    fn top(&self) -> io::Result<Id> {
        self.stack.last().copied().ok_or_else(malformed)
    }

    fn pop(&mut self) -> io::Result<Id> {
        self.stack.pop().ok_or_else(malformed)
    }

    fn pop_many(&mut self, count: usize) -> io::Result<Vec<Id>> {
        let height = self.stack.len().checked_sub(count).ok_or_else(malformed)?;
        Ok(self.stack.split_off(height))
    }

    fn pop_to_mark(&mut self) -> io::Result<Vec<Id>> {
        let count = self
            .marks
            .pop()
            .and_then(|mark| self.stack.len().checked_sub(mark));
        self.pop_many(count.ok_or_else(malformed)?)
    }
}

fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// The limit stops a file from filling the memory with copies of one long name.
fn global(module: &str, name: &str) -> io::Result<Object> {
    const LONGEST_NAME: usize = 256;
    if module.len() + name.len() > LONGEST_NAME {
        return Err(malformed());
    }
    Ok(Object::Global(format!("{module}.{name}")))
}

/// Little-endian two's complement, of any length.
fn long(bytes: &[u8]) -> Object {
    let is_negative = bytes.last().is_some_and(|&byte| byte >= 0x80);
    let mut wide = [if is_negative { 0xff } else { 0 }; 8];
    match wide.get_mut(..bytes.len()) {
        Some(low) => low.copy_from_slice(bytes),
        None => return Object::Opaque,
    }
    Object::Int(i64::from_le_bytes(wide))
}
