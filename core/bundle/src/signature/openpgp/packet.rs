//! Packets, and the numbers and lengths that they are made of. Whatever is cut short gives `None`.

pub(super) const SIGNATURE: u8 = 2;
pub(super) const SECRET_KEY: u8 = 5;
pub(super) const PUBLIC_KEY: u8 = 6;
pub(super) const PUBLIC_SUBKEY: u8 = 14;
const MARKER: u8 = 10;
/// The packets with which a keyring that is not text may begin.
pub(super) const BEGIN_KEYRING: [u8; 4] = [SIGNATURE, SECRET_KEY, PUBLIC_KEY, MARKER];

pub(super) struct Packet<'a> {
    pub(super) tag: u8,
    pub(super) body: &'a [u8],
}

/// The packets up to the first that cannot be read.
pub(super) fn packets(bytes: &[u8]) -> impl Iterator<Item = Packet<'_>> {
    let mut reader = Reader(bytes);
    std::iter::from_fn(move || reader.packet()).fuse()
}

/// It holds what has not been read yet.
pub(super) struct Reader<'a>(pub(super) &'a [u8]);

impl<'a> Reader<'a> {
    pub(super) fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        self.0.split_off(..length)
    }

    pub(super) fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    /// A big-endian number of up to four bytes.
    pub(super) fn number(&mut self, width: usize) -> Option<usize> {
        Some(self.take(width)?.iter().fold(0, |number, byte| number << 8 | usize::from(*byte)))
    }

    /// Bytes that follow their count, which has the given width.
    pub(super) fn counted(&mut self, width: usize) -> Option<&'a [u8]> {
        let length = self.number(width)?;
        self.take(length)
    }

    /// A multiprecision integer, which follows the count of its bits.
    pub(super) fn integer(&mut self) -> Option<&'a [u8]> {
        let bits = self.number(2)?;
        self.take(bits.div_ceil(8))
    }

    /// Bytes that follow a count of one, two or five bytes, as those of a subpacket do.
    pub(super) fn variably_counted(&mut self) -> Option<&'a [u8]> {
        let length = match self.number(1)? {
            short @ ..192 => short,
            255 => self.number(4)?,
            high => ((high - 192) << 8) + self.number(1)? + 192,
        };
        self.take(length)
    }

    /// Only packets of data may come in parts or have no length, and none of those is read here.
    fn packet(&mut self) -> Option<Packet<'a>> {
        let first = self.byte()?;
        match first >> 6 {
            0b11 if !matches!(self.0.first()?, 224..=254) => {
                Some(Packet { tag: first & 0x3f, body: self.variably_counted()? })
            }
            0b10 if first & 3 != 3 => Some(Packet { tag: first >> 2 & 0x0f, body: self.counted(1 << (first & 3))? }),
            _ => None,
        }
    }
}
