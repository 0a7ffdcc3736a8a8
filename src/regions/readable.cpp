#include "regions/readable.h"

#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>

namespace treadle::regions {

bool is_readable(uintptr_t begin, uintptr_t end) {
  constexpr uintptr_t smallest_page = 4096;
  std::array<iovec, 256> pages;
  std::array<char, pages.size()> bytes;
  if (end <= begin) return end == begin;
  // This is much the quicker, but Linux has it only since 5.14.
  const uintptr_t start = begin / smallest_page * smallest_page;
  if (madvise(reinterpret_cast<void*>(start), end - start, MADV_POPULATE_READ) == 0) return true;
  for (uintptr_t at = begin; at < end;) {
    size_t count = 0;
    for (; at < end && count < pages.size(); at = (at / smallest_page + 1) * smallest_page) {
      pages[count++] = {reinterpret_cast<void*>(at), 1};
      if (at > UINTPTR_MAX - smallest_page) return false;
    }
    const iovec target{bytes.data(), count};
    const ssize_t read = process_vm_readv(getpid(), &target, 1, pages.data(), count, 0);
    if (read != static_cast<ssize_t>(count)) return false;
  }
  return true;
}

}  // namespace treadle::regions
