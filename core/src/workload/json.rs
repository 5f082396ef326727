//! A cursor over JSON text that allocates nothing.
//!
//! It accepts only what `serde_json` does. It also declines some valid text that servers seldom
//! write, such as an escape in a name, and the full parser then reads that line.
//!
//! The small methods are always inlined, so that the cursor stays in registers.

/// `serde_json` stops at 128 levels.
const MAX_DEPTH: usize = 100;
/// With no more digits than this, and two in its exponent, a number cannot overflow a double.
const MAX_DIGITS: usize = 40;
/// Any count with this many digits is exact as a double, which is how the full parser reads it.
const MAX_COUNT_DIGITS: usize = 15;

/// Each method gives `None` if the text is not what it expects. The cursor is then of no use.
#[derive(Clone)]
pub(super) struct Json<'a> {
    rest: &'a [u8],
    depth: usize,
}

impl<'a> Json<'a> {
    pub(super) fn new(text: &'a [u8]) -> Json<'a> {
        Json { rest: text, depth: 0 }
    }

    pub(super) fn rest(&self) -> &'a [u8] {
        self.rest
    }

    /// The next byte that is no blank.
    #[inline(always)]
    pub(super) fn peek(&mut self) -> Option<u8> {
        while let [b' ', rest @ ..] = self.rest {
            self.rest = rest;
        }
        self.rest.first().copied()
    }

    /// Passes this byte, if it comes next.
    #[inline(always)]
    fn passes(&mut self, byte: u8) -> bool {
        // A server writes next to no blanks.
        let is_next = self.rest.first() == Some(&byte) || self.peek() == Some(byte);
        if is_next {
            self.rest = &self.rest[1..];
        }
        is_next
    }

    #[inline(always)]
    fn expect(&mut self, byte: u8) -> Option<()> {
        self.passes(byte).then_some(())
    }

    /// Enters an object or a list, and says whether it holds anything.
    #[inline(always)]
    pub(super) fn open(&mut self, opener: u8, closer: u8) -> Option<bool> {
        self.expect(opener)?;
        if self.passes(closer) {
            return Some(false);
        }
        self.depth += 1;
        (self.depth <= MAX_DEPTH).then_some(true)
    }

    /// After a field or an item, says whether another follows.
    #[inline(always)]
    pub(super) fn has_more(&mut self, closer: u8) -> Option<bool> {
        if self.passes(b',') {
            return Some(true);
        }
        self.expect(closer)?;
        self.depth -= 1;
        Some(false)
    }

    /// Reads a field's name and its colon.
    #[inline(always)]
    pub(super) fn name(&mut self) -> Option<&'a [u8]> {
        self.expect(b'"')?;
        let (name, rest) = self.rest.split_at(plain_length(self.rest));
        self.rest = rest.strip_prefix(b"\":")?;
        Some(name)
    }

    /// Reads a string, and leaves its escapes as they are.
    #[inline(always)]
    pub(super) fn string(&mut self) -> Option<&'a [u8]> {
        self.expect(b'"')?;
        let mut length = 0;
        loop {
            length += plain_length(&self.rest[length..]);
            match &self.rest[length..] {
                [b'"', rest @ ..] => {
                    let text = &self.rest[..length];
                    self.rest = rest;
                    return Some(text);
                }
                other => length += escape_length(other)?,
            }
        }
    }

    /// Reads a whole number that is not negative.
    #[inline(always)]
    pub(super) fn count(&mut self) -> Option<u64> {
        self.peek()?;
        let digits = self.whole_digits().filter(|digits| digits.len() <= MAX_COUNT_DIGITS)?;
        Some(digits.iter().fold(0, |count, digit| count * 10 + u64::from(digit - b'0')))
    }

    /// Reads a value of any kind, and gives its text.
    #[inline(always)]
    pub(super) fn value(&mut self) -> Option<&'a [u8]> {
        self.peek()?;
        let start = self.rest;
        self.skip()?;
        Some(&start[..start.len() - self.rest.len()])
    }

    #[inline(always)]
    pub(super) fn skip(&mut self) -> Option<()> {
        match self.peek()? {
            b'"' => _ = self.string()?,
            b'{' => *self = self.clone().after_object()?,
            b'[' => *self = self.clone().after_list()?,
            b't' => self.rest = self.rest.strip_prefix(b"true")?,
            b'f' => self.rest = self.rest.strip_prefix(b"false")?,
            b'n' => self.rest = self.rest.strip_prefix(b"null")?,
            _ => self.skip_number()?,
        }
        Some(())
    }

    fn after_object(mut self) -> Option<Json<'a>> {
        let mut has_more = self.open(b'{', b'}')?;
        while has_more {
            self.name()?;
            self.skip()?;
            has_more = self.has_more(b'}')?;
        }
        Some(self)
    }

    fn after_list(mut self) -> Option<Json<'a>> {
        let mut has_more = self.open(b'[', b']')?;
        while has_more {
            self.skip()?;
            has_more = self.has_more(b']')?;
        }
        Some(self)
    }

    #[inline(always)]
    fn skip_number(&mut self) -> Option<()> {
        self.rest = self.rest.strip_prefix(b"-").unwrap_or(self.rest);
        self.whole_digits()?;
        if let [b'.', rest @ ..] = self.rest {
            self.rest = rest;
            self.digits(MAX_DIGITS)?;
        }
        if let [b'e' | b'E', b'+' | b'-', rest @ ..] | [b'e' | b'E', rest @ ..] = self.rest {
            self.rest = rest;
            self.digits(2)?;
        }
        Some(())
    }

    #[inline(always)]
    fn whole_digits(&mut self) -> Option<&'a [u8]> {
        self.digits(MAX_DIGITS).filter(|digits| !matches!(digits, [b'0', _, ..]))
    }

    #[inline(always)]
    fn digits(&mut self, most: usize) -> Option<&'a [u8]> {
        let length = self.rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let (digits, rest) = self.rest.split_at(length);
        self.rest = rest;
        (1..=most).contains(&length).then_some(digits)
    }
}

/// How many bytes come before the first quote, backslash or control character.
///
/// Most strings are too short for `memchr` to pay, so this tests eight bytes at once in a `u64`.
#[inline(always)]
fn plain_length(text: &[u8]) -> usize {
    const EACH_BYTE: u64 = u64::MAX / 0xff;
    // A byte that is below the limit borrows, which sets its top bit. Only later bytes are upset.
    let below = |word: u64, limit: u64| word.wrapping_sub(EACH_BYTE * limit) & !word;
    let mut length = 0;
    while let Some(bytes) = text[length..].first_chunk() {
        let word = u64::from_le_bytes(*bytes);
        // Flipping this bit makes the quote the byte just after the control characters.
        let quote_or_control = below(word ^ (EACH_BYTE * 0x02), 0x21);
        let stops = quote_or_control | below(word ^ (EACH_BYTE * u64::from(b'\\')), 1);
        let top_bits = stops & (EACH_BYTE << 7);
        if top_bits != 0 {
            return length + top_bits.trailing_zeros() as usize / 8;
        }
        length += 8;
    }
    let is_plain = |byte: &&u8| !matches!(byte, b'"' | b'\\' | ..b' ');
    length + text[length..].iter().take_while(is_plain).count()
}

/// The length of the escape that starts this text. A NUL and a surrogate are declined.
fn escape_length(text: &[u8]) -> Option<usize> {
    match text {
        [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => Some(2),
        [b'\\', b'u', rest @ ..] => {
            let mut code = [0; 2];
            hex::decode_to_slice(rest.get(..4)?, &mut code).ok()?;
            let character = char::from_u32(u16::from_be_bytes(code).into())?;
            (character != '\0').then_some(6)
        }
        _ => None,
    }
}
