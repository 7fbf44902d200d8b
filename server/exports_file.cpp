#include "keyhole/server/exports_file.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cstring>

#include "keyhole/rpcrdma/io/os/file_descriptor.hpp"
#include "keyhole/server/exports/parser.hpp"

namespace keyhole {
namespace {

namespace fs = std::filesystem;
using server::exports::Parser;
using server::exports::reject;

std::string contents_of(const fs::path& file) {
  constexpr std::size_t most = 16 * MiB;
  const io::FileDescriptor in(::open(file.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  std::array<char, 4096> block{};
  for (ssize_t size = 1; size > 0 && text.size() <= most;) {
    size = in ? ::read(in.get(), block.data(), block.size()) : -1;
    if (size < 0) throw_errno("cannot read " + file.string());
    text.append(block.data(), static_cast<std::size_t>(size));
  }
  if (text.size() > most) reject(file.string() + " is too large to be an exports file");
  return text;
}

// In exportfs's order, and without hidden files, as it has them.
std::vector<fs::path> further_files(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code error;
  for (const fs::path& file : fs::directory_iterator(folder, error)) {
    if (file.extension() == ".exports" && !file.filename().native().starts_with('.'))
      files.push_back(file);
  }
  if (error && error != std::errc::no_such_file_or_directory && error != std::errc::not_a_directory)
    throw_if(in_context("cannot read " + folder.string(), error));
  std::ranges::sort(files, [](const fs::path& one, const fs::path& other) {
    return ::strverscmp(one.c_str(), other.c_str()) < 0;
  });
  return files;
}

}  // namespace

std::vector<ExportConfig> read_exports(const fs::path& file) {
  Parser parser(Parser::Mode::strict);
  parser.add_file(file.string(), contents_of(file));
  if (parser.result().exports.empty())
    reject(file.string() + " exports nothing; add a line like: /srv/share 192.0.2.0/24(rw)");
  return parser.result().exports;
}

ExportsRead read_all_exports(const fs::path& file) {
  Parser parser(Parser::Mode::lenient);
  const std::vector<fs::path> further = further_files(file.string() + ".d");
  if (further.empty() || fs::exists(file)) parser.add_file(file.string(), contents_of(file));
  for (const fs::path& other : further) parser.add_file(other.string(), contents_of(other));
  return parser.result();
}

}  // namespace keyhole
