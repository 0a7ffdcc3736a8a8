#include "driver/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <utility>

namespace treadle::driver {

File::File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

std::optional<std::string> File::read() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) return std::nullopt;
  std::string bytes(status.st_size, '\0');
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t count =
        pread(descriptor_, &bytes[done], bytes.size() - done, static_cast<off_t>(done));
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return std::nullopt;
    done += count;
  }
  return bytes;
}

bool File::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return false;
    bytes.remove_prefix(count);
  }
  return true;
}

ScratchFolder::ScratchFolder() {
  std::string name = std::filesystem::temp_directory_path() / "treadle-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    throw_system_error("cannot make the folder " + name + " (set TMPDIR to a writable folder)");
  }
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string read_file(const std::string& path) {
  std::optional<std::string> bytes = File(open(path.c_str(), O_RDONLY | O_CLOEXEC)).read();
  if (!bytes) throw_system_error("cannot read " + path);
  return std::move(*bytes);
}

void throw_system_error(const std::string& action) {
  throw std::system_error(errno, std::generic_category(), action);
}

}  // namespace treadle::driver
