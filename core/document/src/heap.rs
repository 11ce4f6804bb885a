//! Readies a thread for building large trees.

/// Below glibc's largest threshold for mapping a block apart, which is 32 MiB.
const ROOM: usize = 24 << 20;

/// Call it at the start of a thread that will allocate much. It touches no memory.
///
/// glibc grows a new thread's heap by one system call for each page, which takes a tenth of a render's time. Freeing a
/// large block makes it serve the next from the heap, and keep the room that this one leaves.
pub fn reserve_heap() {
    for _ in 0..2 {
        let mut block = Vec::<u8>::new();
        _ = block.try_reserve_exact(ROOM);
        std::hint::black_box(&block);
    }
}
