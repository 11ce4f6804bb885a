//! RSA keys. Finding their primes takes longer than all else in a chart, so a sieve spares most of the tests.

use std::thread;

use num_bigint_dig::prime::probably_prime;
use rsa::{BigUint, RsaPrivateKey};

use crate::{Host, Result, fail, foreign};

const EXPONENT: usize = 65537;
/// Candidates with a factor below this are never tested.
const SIEVED: usize = 1 << 16;
/// How many odd numbers are tried from one random start.
const WINDOW: usize = 1 << 12;
/// Rounds of Miller-Rabin besides Baillie-PSW, as FIPS 186-5 asks for random primes of 1024 bits or more.
const ROUNDS: usize = 4;
const ATTEMPTS: usize = 16;

pub(super) fn rsa_key(host: &dyn Host, bits: usize) -> Result<RsaPrivateKey> {
    for _ in 0..ATTEMPTS {
        let [p, q] = [(); 2].map(|()| random_start(host, bits / 2));
        let (p, q) = thread::scope(|scope| {
            let other = scope.spawn(|| next_prime(&p));
            (next_prime(&q), other.join().ok().flatten())
        });
        if let Some((p, q)) = p.zip(q).filter(|(p, q)| (p * q).bits() == bits) {
            return RsaPrivateKey::from_p_q(p, q, EXPONENT.into()).map_err(foreign);
        }
    }
    fail("the source of randomness gives no primes")
}

/// An odd number whose two top bits are set, so that the product of two has its full size.
fn random_start(host: &dyn Host, bits: usize) -> BigUint {
    let mut bytes = vec![0; bits / 8];
    host.fill_random(&mut bytes);
    bytes[0] |= 0xC0;
    bytes[bits / 8 - 1] |= 1;
    BigUint::from_bytes_be(&bytes)
}

/// The first prime from `start` on that suits the exponent.
fn next_prime(start: &BigUint) -> Option<BigUint> {
    let digits = start.to_bytes_be();
    let remainder = |divisor: usize| {
        let words = digits.as_chunks::<4>().0.iter().map(|word| u64::from(u32::from_be_bytes(*word)));
        words.fold(0, |rest, word| (rest << 32 | word) % divisor as u64) as usize
    };
    let (mut composite, mut struck) = (vec![false; SIEVED], vec![false; 2 * WINDOW]);
    for factor in (3..SIEVED).step_by(2) {
        if !composite[factor] {
            composite.iter_mut().step_by(factor).for_each(|mark| *mark = true);
            struck.iter_mut().skip((factor - remainder(factor)) % factor).step_by(factor).for_each(|mark| *mark = true);
        }
    }
    let base = remainder(EXPONENT);
    let offsets = (0..2 * WINDOW).step_by(2).filter(|&offset| !struck[offset] && (base + offset) % EXPONENT != 1);
    offsets.map(|offset| start + offset as u64).find(|candidate| probably_prime(candidate, ROUNDS))
}
