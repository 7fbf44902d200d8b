#include "keyhole/server/vfs/tree/creators.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <sstream>

#include <fmt/format.h>

#include "keyhole/registration/error.hpp"
#include "keyhole/server/vfs/fs_error.hpp"

namespace keyhole::server {
namespace {

namespace fs = std::filesystem;

// At this size the journal is rotated, and replaces the previous one.
constexpr off_t most_bytes = 10 << 20;

fs::path older(const fs::path& journal) { return journal.string() + ".old"; }

}  // namespace

Creators::Creators(std::optional<fs::path> journal) : journal_(std::move(journal)) {
  if (!journal_) return;
  load(older(*journal_));
  load(*journal_);
}

std::optional<std::uint32_t> Creators::find(FileId file) {
  const std::scoped_lock lock(mutex_);
  const std::uint32_t* uid = uids_.find(file);
  return uid != nullptr ? std::optional(*uid) : std::nullopt;
}

// The newline comes first and the full stop last, so that a torn line is ignored and harms no
// other.
void Creators::add(FileId file, std::uint32_t uid) {
  if (journal_) {
    const std::string line = fmt::format("\n{} {} {} .", file.inode, file.generation, uid);
    std::unique_lock lock(journal_mutex_);
    const io::FileDescriptor journal = open_journal();
    errno = ENOSPC;  // for a short write
    require_journal(::write(journal.get(), line.data(), line.size()) == std::ssize(line));
    lock.unlock();
    require_journal(::fdatasync(journal.get()) == 0);
  }
  const std::scoped_lock lock(mutex_);
  uids_.put(file, uid);
}

void Creators::load(const fs::path& path) {
  std::ifstream in(path);
  if (!in && errno != ENOENT) throw_errno("cannot read " + path.string());
  for (std::string line; std::getline(in, line);) {
    FileId file;
    std::uint32_t uid = 0;
    char end = 0;
    if (std::istringstream(line) >> file.inode >> file.generation >> uid >> end)
      uids_.put(file, uid);
  }
}

void Creators::require_journal(bool succeeded) const {
  const int number = errno;
  if (!succeeded)
    throw FsError(number, "files cannot be made, for want of writing to " + journal_->string());
}

io::FileDescriptor Creators::open_journal() const {
  io::FileDescriptor journal(
      ::open(journal_->c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  require_journal(static_cast<bool>(journal));
  if (::lseek(journal.get(), 0, SEEK_END) < most_bytes) return journal;
  require_journal(std::rename(journal_->c_str(), older(*journal_).c_str()) == 0);
  return open_journal();
}

}  // namespace keyhole::server
