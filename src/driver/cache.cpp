#include "driver/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <chrono>
#include <cstring>
#include <memory>
#include <random>
#include <stdexcept>

#include "support/words.h"

namespace treadle::driver {
namespace {

constexpr uint32_t default_mebibytes = 256;
constexpr size_t key_digits = 32;
constexpr std::string_view entry_suffix = ".treadle";
constexpr std::string_view partial_suffix = ".treadle-partial";
/// A partial entry of this age was left by a writer that died.
constexpr std::chrono::minutes abandoned_after{10};

/// An entry is this, the library, and the device image.
struct EntryHeader {
  Digest checksum;  ///< Of all that follows it.
  Digest key;
  uint64_t library_size = 0;
};

Digest checksum_of(std::string_view entry) { return digest(entry.substr(sizeof(Digest))); }

std::string encode_entry(Digest key, const Binary& binary) {
  std::string entry = std::string(sizeof(EntryHeader), '\0') + binary.library + binary.device_image;
  EntryHeader header{{}, key, binary.library.size()};
  std::memcpy(entry.data(), &header, sizeof header);
  header.checksum = checksum_of(entry);
  std::memcpy(entry.data(), &header, sizeof header);
  return entry;
}

std::optional<Binary> decode_entry(Digest key, const std::string& entry) {
  EntryHeader header;
  if (entry.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, entry.data(), sizeof header);
  if (header.key != key || header.checksum != checksum_of(entry)) return std::nullopt;
  return Binary{entry.substr(sizeof header, header.library_size),
                entry.substr(sizeof header + header.library_size)};
}

std::string file_name(Digest key, std::string_view suffix) { return key.hex().append(suffix); }

bool only_user_can_write(const struct stat& status) {
  return status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::filesystem::path configured_folder() {
  std::filesystem::path own = environment_variable("TREADLE_CACHE_DIR");
  const std::filesystem::path caches = environment_variable("XDG_CACHE_HOME");
  const std::filesystem::path home = environment_variable("HOME");
  if (!own.empty()) return own;
  if (caches.is_absolute()) return caches / "treadle";
  return home.empty() ? home : home / ".cache/treadle";
}

uint64_t configured_limit() {
  const std::string text = plain_word(environment_variable("TREADLE_CACHE_MB"));
  uint32_t mebibytes = default_mebibytes;
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, mebibytes);
  if (!text.empty() && (parsed.ec != std::errc() || parsed.ptr != end)) {
    throw std::invalid_argument(
        fmt::format(R"(TREADLE_CACHE_MB is "{}": give a whole number of mebibytes)", text));
  }
  return uint64_t{mebibytes} << 20U;
}

/// A failure shows when the folder is opened.
void make_private_folders(const std::filesystem::path& folder) {
  std::filesystem::path prefix;
  for (const auto& part : folder) mkdir((prefix /= part).c_str(), S_IRWXU);
}

}  // namespace

struct Cache::Entry {
  std::string name;
  uint64_t bytes;
  std::chrono::nanoseconds used;  ///< Since the epoch.
  bool partial;
};

Cache::Cache(std::filesystem::path folder, uint64_t limit)
    : path_(std::move(folder)), limit_(limit) {
  if (path_.empty()) {
    problem_ = "none of TREADLE_CACHE_DIR, XDG_CACHE_HOME and HOME is set";
    return;
  }
  if (limit_ != 0 && access(path_.c_str(), F_OK) != 0) make_private_folders(path_);
  File opened(open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  struct stat status{};
  if (!opened || fstat(opened.descriptor(), &status) != 0) {
    problem_ = fmt::format("{} cannot be made or opened: {}", path_.string(),
                           std::generic_category().message(errno));
  } else if (!only_user_can_write(status)) {
    unsafe_ = true;
    problem_ = fmt::format(
        "another user owns {} or can write to it; make it private (chmod 700), or set "
        "TREADLE_CACHE_DIR to a folder of your own",
        path_.string());
  } else {
    folder_ = std::move(opened);
  }
}

Cache Cache::from_environment() { return {configured_folder(), configured_limit()}; }

std::optional<Binary> Cache::find(Digest key) const {
  if (!folder_ || limit_ == 0) return std::nullopt;
  const File file(openat(folder_.descriptor(), file_name(key, entry_suffix).c_str(),
                         O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  struct stat status{};
  if (!file || fstat(file.descriptor(), &status) != 0 || !only_user_can_write(status) ||
      static_cast<uint64_t>(status.st_size) > limit_) {
    return std::nullopt;
  }
  const std::optional<std::string> entry = file.read();
  if (!entry) return std::nullopt;
  futimens(file.descriptor(), nullptr);
  return decode_entry(key, *entry);
}

void Cache::store(Digest key, const Binary& binary) const {
  const std::string entry = encode_entry(key, binary);
  if (!folder_ || entry.size() > limit_) return;
  std::random_device random;
  std::uniform_int_distribution<uint64_t> word;
  const std::string partial = file_name({word(random), word(random)}, partial_suffix);
  const int folder = folder_.descriptor();
  const File file(
      openat(folder, partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!file) return;
  // No fsync: an entry that a power cut tears fails its checksum.
  if (!file.write(entry) ||
      renameat(folder, partial.c_str(), folder, file_name(key, entry_suffix).c_str()) != 0) {
    unlinkat(folder, partial.c_str(), 0);
  }
  evict();
}

std::vector<Cache::Entry> Cache::entries() const {
  std::vector<Entry> found;
  if (!folder_) return found;
  const int descriptor = openat(folder_.descriptor(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return found;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(fdopendir(descriptor), closedir);
  if (!listing) return found;
  while (const dirent* item = readdir(listing.get())) {
    const std::string_view name = item->d_name;
    if (name.find_first_not_of("0123456789abcdef") != key_digits) continue;
    const std::string_view suffix = name.substr(key_digits);
    if (suffix != entry_suffix && suffix != partial_suffix) continue;
    struct stat status{};
    if (fstatat(descriptor, item->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0) continue;
    const auto used = std::chrono::seconds(status.st_mtim.tv_sec) +
                      std::chrono::nanoseconds(status.st_mtim.tv_nsec);
    found.push_back(
        {std::string(name), static_cast<uint64_t>(status.st_size), used, suffix == partial_suffix});
  }
  return found;
}

void Cache::evict() const {
  std::vector<Entry> newest_first = entries();
  std::ranges::sort(newest_first, std::greater(), &Entry::used);
  const auto abandoned = std::chrono::system_clock::now().time_since_epoch() - abandoned_after;
  uint64_t total = 0;
  for (const Entry& entry : newest_first) {
    const bool dead = entry.partial && entry.used < abandoned;
    if (!dead) total += entry.bytes;
    if (dead || total > limit_) unlinkat(folder_.descriptor(), entry.name.c_str(), 0);
  }
}

Cache::Usage Cache::usage() const {
  Usage usage;
  for (const Entry& entry : entries()) {
    usage.entries += entry.partial ? 0 : 1;
    usage.bytes += entry.bytes;
  }
  return usage;
}

Cache::Usage Cache::clear() const {
  const Usage before = usage();
  for (const Entry& entry : entries()) {
    if (unlinkat(folder_.descriptor(), entry.name.c_str(), 0) != 0 && errno != ENOENT) {
      throw_system_error("cannot remove " + (path_ / entry.name).string());
    }
  }
  return before;
}

}  // namespace treadle::driver
