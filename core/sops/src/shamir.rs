//! Recovers a data key from the shares of several key groups.
//!
//! A share holds one point for each byte of the secret, on polynomials over AES's field. Its last byte is their `x`.

/// `None` if the shares do not belong together.
pub(crate) fn combine(shares: &[Vec<u8>]) -> Option<Vec<u8>> {
    let points: Vec<(&u8, &[u8])> = shares.iter().map(|share| share.split_last()).collect::<Option<_>>()?;
    let mut secret = vec![0; points.first()?.1.len()];
    for (index, (x, ys)) in points.iter().enumerate() {
        if ys.len() != secret.len() {
            return None;
        }
        // This point's Lagrange weight at zero.
        let mut weight = 1;
        for (_, (other, _)) in points.iter().enumerate().filter(|(position, _)| *position != index) {
            weight = multiply(weight, multiply(**other, invert(*other ^ *x)?));
        }
        for (byte, y) in secret.iter_mut().zip(*ys) {
            *byte ^= multiply(weight, *y);
        }
    }
    Some(secret)
}

/// Has no branch that depends on its arguments.
fn multiply(mut left: u8, right: u8) -> u8 {
    let mut product = 0;
    for bit in 0..8 {
        product ^= left * ((right >> bit) & 1);
        left = (left << 1) ^ (0x1b * (left >> 7));
    }
    product
}

/// Only the `x` of shares are inverted, and they are not secret.
fn invert(value: u8) -> Option<u8> {
    (1..=u8::MAX).find(|candidate| multiply(value, *candidate) == 1)
}
