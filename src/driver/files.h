#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace treadle::driver {

/// Owns a file descriptor, or the -1 of a call that failed.
class File {
 public:
  explicit File(int descriptor = -1) : descriptor_(descriptor) {}
  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  explicit operator bool() const { return descriptor_ >= 0; }
  int descriptor() const { return descriptor_; }

  /// All its bytes. Nothing, with errno set, if they cannot be read.
  std::optional<std::string> read() const;
  /// False, with errno set, unless all of them were written.
  bool write(std::string_view bytes) const;

 private:
  int descriptor_;
};

/// A new private folder among the system's temporary files, which goes with all that is in it.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// Throws std::system_error if the file cannot be read.
std::string read_file(const std::string& path);

/// Throws a std::system_error that gives errno as the reason why `action` failed.
[[noreturn]] void throw_system_error(const std::string& action);

}  // namespace treadle::driver
