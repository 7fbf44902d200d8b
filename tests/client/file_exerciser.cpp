// file-exerciser FILE SEED COUNT: does random reads, writes, truncations and mapped I/O on FILE,
// and checks all that it reads against a copy in memory.

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <random>
#include <vector>

#include <fmt/format.h>

#include "keyhole/registration/error.hpp"
#include "keyhole/registration/memory.hpp"
#include "keyhole/rpcrdma/io/os/file_descriptor.hpp"

namespace keyhole::test {
namespace {

constexpr std::size_t largest_file = 3 * MiB;

void check(bool succeeded, const char* what) {
  if (!succeeded) throw_errno(what);
}

class Exerciser {
 public:
  Exerciser(const char* path, unsigned long seed) : path_(path), random_(seed) {
    reopen(O_CREAT | O_TRUNC);
  }

  void step() {
    const std::size_t offset = below(largest_file);
    const std::size_t size = std::min(1 + below(below(8) == 0 ? MiB : 9000), largest_file - offset);
    switch (below(12)) {
      case 0: return resize(offset);
      case 1: return reopen(0);
      case 2: return check(::fsync(file_.get()) == 0, "fsync");
      case 3: return check(::posix_fadvise(file_.get(), 0, 0, POSIX_FADV_DONTNEED) == 0, "fadvise");
      case 4: return through_mapping(offset, size, false);
      case 5: return through_mapping(offset, size, true);
      case 6:
      case 7:
      case 8: return read(offset, size);
      default: return write(offset, size);
    }
  }

  void finish() {
    reopen(0);
    read(0, largest_file);
  }

 private:
  std::size_t below(std::size_t limit) { return random_() % limit; }

  void reopen(int flags) {
    check(!file_ || ::close(file_.release()) == 0, "close");
    file_ = io::FileDescriptor(::open(path_, O_RDWR | O_CLOEXEC | flags, 0644));
    struct stat status{};
    check(file_ && ::fstat(file_.get(), &status) == 0, "open");
    if (status.st_size != std::ssize(copy_)) throw std::runtime_error("the size is wrong");
  }

  void resize(std::size_t size) {
    check(::ftruncate(file_.get(), static_cast<off_t>(size)) == 0, "truncate");
    copy_.resize(size);
  }

  Extent change_copy(std::size_t offset, std::size_t size) {
    copy_.resize(std::max(copy_.size(), offset + size));
    const Extent part = Extent(copy_).subspan(offset, size);
    std::ranges::generate(
        part, [value = random_()]() mutable { return static_cast<std::byte>(++value % 251); });
    return part;
  }

  void compare(Extent found, std::size_t offset, std::size_t asked) {
    const Extent rest = Extent(copy_).subspan(std::min(offset, copy_.size()));
    if (!std::ranges::equal(found, rest.first(std::min(asked, rest.size())))) {
      throw std::runtime_error(fmt::format("the {} bytes at {} are wrong", asked, offset));
    }
  }

  void write(std::size_t offset, std::size_t size) {
    const Extent data = change_copy(offset, size);
    check(::pwrite(file_.get(), data.data(), size, static_cast<off_t>(offset)) == std::ssize(data),
          "write");
  }

  void read(std::size_t offset, std::size_t size) {
    std::vector<std::byte> found(size);
    const ssize_t count = ::pread(file_.get(), found.data(), size, static_cast<off_t>(offset));
    check(count >= 0, "read");
    compare(Extent(found).first(static_cast<std::size_t>(count)), offset, size);
  }

  void through_mapping(std::size_t offset, std::size_t size, bool writes) {
    if (copy_.size() < offset + size) resize(offset + size);
    void* const start =
        ::mmap(nullptr, offset + size, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), 0);
    check(start != MAP_FAILED, "mmap");
    const Extent part(static_cast<std::byte*>(start) + offset, size);
    if (writes) std::ranges::copy(change_copy(offset, size), part.begin());
    compare(part, offset, size);
    check(::munmap(start, offset + size) == 0, "munmap");
  }

  const char* path_;
  std::mt19937_64 random_;
  io::FileDescriptor file_;
  std::vector<std::byte> copy_;
};

}  // namespace
}  // namespace keyhole::test

int main(int argc, char** argv) {
  unsigned long step = 0;
  try {
    if (argc != 4) throw std::runtime_error("it takes FILE SEED COUNT");
    keyhole::test::Exerciser exerciser(argv[1], std::stoul(argv[2]));
    for (; step < std::stoul(argv[3]); ++step) exerciser.step();
    exerciser.finish();
    return 0;
  } catch (const std::exception& failure) {
    fmt::print(stderr, "file-exerciser: step {}: {}\n", step, failure.what());
    return 1;
  }
}
