//! Keeps the library's code in memory for the threads that outlast the engine's use of it.

/// Windows unmaps the library when the engine closes it on the way out, and a thread that wakes then crashes the game.
/// Linux and macOS keep one that has thread-local values. The user's editor has no such thread, and must be able to
/// delete its copy of the library.
pub fn stay_loaded() {
    #[cfg(windows)]
    #[allow(unsafe_code)]
    {
        const PIN: u32 = 1;
        const FROM_ADDRESS: u32 = 4;
        unsafe extern "system" {
            fn GetModuleHandleExW(flags: u32, within: *const u16, module: *mut usize) -> i32;
        }
        // SAFETY: the address is only looked up, and there is room for the handle.
        unsafe { GetModuleHandleExW(PIN | FROM_ADDRESS, stay_loaded as *const u16, &mut 0) };
    }
}
