#pragma once

namespace treadle::extension {

/// Makes a fork wait while another thread of this module makes a function's static variable, or
/// loads a library. The child lacks that thread, and would wait for it for ever, or find the
/// library half loaded.
void guard_forks();

}  // namespace treadle::extension
