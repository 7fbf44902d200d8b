#include "interop/random_operations.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "keyhole/server/vfs/util/hashing.hpp"

namespace keyhole::test {
namespace {

using namespace nfs3;

const std::array identities{rpc::Identity{0, 0},
                            rpc::Identity{0, 0},
                            rpc::Identity{1000, 1000},
                            rpc::Identity{1000, 1000},
                            rpc::Identity{1001, 1001, 2, {7, 1000}},
                            rpc::Identity{1002, 1002}};

std::string name_of(std::error_code error) {
  static const std::map<int, const char*> names{{1, "PERM"},   {2, "NOENT"},     {13, "ACCES"},
                                                {17, "EXIST"}, {20, "NOTDIR"},   {21, "ISDIR"},
                                                {22, "INVAL"}, {66, "NOTEMPTY"}, {70, "STALE"}};
  if (error == rpc::Rejection::garbage_arguments) return "GARBAGE_ARGS";
  const auto found = names.find(error.value());
  return found != names.end() ? found->second : error.message();
}

}  // namespace

std::string digest_of(const Bytes& bytes) {
  return fmt::format("{} bytes, {:x}", bytes.size(), server::hash(bytes));
}

template <class T>
T RandomOperations::noted(const char* label, T value) {
  answer_.call += fmt::format("{}={} ", label, value);
  return value;
}

template <class Procedure, class... More>
typename Procedure::Success RandomOperations::call(const typename Procedure::Arguments& arguments,
                                                   const More&... more) {
  answer_.procedure = procedure_names.at(Procedure::procedure.number);
  const Bytes results = nfs_.exchange(Procedure::procedure, arguments, more...);
  auto success = success_in<Procedure>(results);
  payload_.assign(results.begin() + static_cast<std::ptrdiff_t>(xdr::size_of(Status::ok, success)),
                  results.end());
  return success;
}

Answer RandomOperations::next() {
  answer_ = {};
  nfs_.identity = identities.at(below(identities.size()));
  noted("uid", nfs_.identity.uid);
  using Self = RandomOperations;
  const auto step = one_in(50) ? &Self::ask_about_file_system
                               : any_of({&Self::change_names, &Self::make_something,
                                         &Self::use_contents, &Self::use_attributes});
  if (const std::error_code error = error_of([&] { (this->*step)(); }))
    answer_.status = name_of(error);
  return answer_;
}

void RandomOperations::keep(const Answer& answer) {
  if (answer.found && std::ranges::count(files_, answer.found->first, &Known::handle) == 0) {
    files_.push_back({answer.found->first, answer.found->second});
  }
}

FileHandle RandomOperations::any_file(FileType likely) {
  std::size_t index = below(files_.size());
  for (int tries = one_in(8) ? 0 : 30; tries > 0 && files_[index].type != likely; --tries)
    index = below(files_.size());
  noted("type", static_cast<int>(files_[index].type));
  return files_[noted("file", index)].handle;
}

DirectoryAndName RandomOperations::any_place() {
  static const std::string too_long(256, 'x');
  using Names = std::initializer_list<std::string_view>;
  const FileHandle directory = one_in(6) ? nfs_.root : any_file(FileType::directory);
  std::string_view name = any_of(Names{"a", "b", "c", "d", "\xFF e"});
  if (one_in(40)) {
    name = any_of(Names{".", ".."});
    answer_.oddities.insert(Oddity::dot_name);
  } else if (one_in(60)) {
    name = any_of(Names{"", "a/b", too_long});
    answer_.oddities.insert(Oddity::illegal_name);
  }
  // The parent of our export is the export, but Linux's has this test's folder within it.
  if (name == ".." && directory == nfs_.root) name = ".";
  return {directory, noted("name", name)};
}

NewAttributes RandomOperations::any_attributes(bool creating) {
  NewAttributes attributes;
  if (creating || one_in(2)) {
    attributes.mode = any_of({0777U, 0777U, 0777U, 0775U, 0755U, 0666U, 0644U, 0600U, 0444U, 0111U,
                              01777U, 02775U, 06777U});
    noted("mode", fmt::format("{:o}", *attributes.mode));
  }
  if (one_in(8)) attributes.uid = noted("owner", any_of({0U, 1000U, 1001U}));
  if (one_in(8)) attributes.gid = noted("group", any_of({0U, 1000U, 1001U}));
  if (one_in(6)) attributes.size = noted("size", any_of({0U, 5U, 70'000U}));
  for (NewTime* time : {&attributes.accessed, &attributes.modified}) {
    if (one_in(6))
      *time = {NewTime::How{noted(time == &attributes.accessed ? "atime" : "mtime", 1 + below(2))},
               {below(1000), below(1000)}};
  }
  return attributes;
}

void RandomOperations::change_names() {
  const DirectoryAndName place = noted("last", one_in(3)) ? last_made_ : any_place();
  switch (below(6)) {
    case 0: return report(call<Remove>(place).after);
    case 1: return report(call<RemoveDirectory>(place).after);
    case 2: return report(call<Link>({any_file(FileType::regular), place}).file);
    case 3: {
      const Lookup::Success found = call<Lookup>(place);
      return report(found.file, found.attributes);
    }
    default: return report(call<Rename>({place, any_place()}).to.after);
  }
}

void RandomOperations::make_something() {
  const DirectoryAndName place = any_place();
  if (answer_.oddities.empty()) last_made_ = place;
  NewAttributes attributes = any_attributes(true);
  const std::optional<std::uint64_t> size = std::exchange(attributes.size, std::nullopt);
  switch (below(8)) {
    case 0:
    case 1: return report(call<MakeDirectory>({place, attributes}));
    case 2:
      return report(call<MakeSymlink>(
          {place, attributes, any_of<std::string_view>({"a", "../b", "/etc/passwd"})}));
    case 3:
      return report(call<MakeNode>(
          {place, {FileType{noted("kind", any_of({1U, 3U, 4U, 6U, 7U}))}, attributes, 1, 3}}));
    default: break;
  }
  if (nfs_.identity.uid == 0) attributes.size = size;
  const Create::How how{
      Create::How::Mode{noted("how", below(3))}, attributes, {std::byte(1 + below(2))}};
  if (how.mode == Create::How::Mode::unchecked) answer_.oddities.insert(Oddity::unchecked);
  const Created created = call<Create>({place, how});
  if (how.mode != Create::How::Mode::exclusive) return report(created);
  // As a client does next. Until then the file's attributes are the server's business.
  nfs_.identity = {};
  const NewTime now{NewTime::How::server_time};
  report(created.file.value(),
         nfs_.call<SetAttr>(
                 {*created.file, {.mode = attributes.mode, .accessed = now, .modified = now}})
             .after);
}

void RandomOperations::use_contents() {
  const std::uint64_t offset = noted("offset", any_of({0U, 3U, 4096U, 70'001U}));
  const std::uint32_t count = noted("count", any_of({0U, 1U, 100U, 9000U}));
  switch (below(8)) {
    case 0: return report(call<Commit>({any_file(FileType::regular), offset, count}).file.after);
    case 1: report(call<ReadLink>({any_file(FileType::symbolic_link)}).attributes); break;
    case 2: {
      answer_.procedure = "READDIR";
      std::vector<std::string> names = nfs_.list(any_file(FileType::directory), 0, 4096).names;
      std::ranges::sort(names);
      answer_.results = fmt::format("{}", fmt::join(names, "/"));
      return;
    }
    case 3:
      return report(
          call<ReadDirectoryPlus>({any_file(FileType::directory), 0, {}, 8192, 8192}).directory);
    case 4:
    case 5: {
      const Read::Success read = call<Read>({any_file(FileType::regular), offset, count});
      answer_.results = fmt::format("count={} end={} ", read.count, read.end_of_file);
      break;
    }
    default: {
      const std::string data(count, static_cast<char>(below(256)));
      const Write::Success written =
          call<Write>({any_file(FileType::regular), offset, count, Stability{below(3)}},
                      std::string_view(data));
      answer_.results =
          fmt::format("count={} stability={} ", written.count, static_cast<int>(written.stability));
      return report(written.file.after);
    }
  }
  answer_.results += digest_of(payload_);
}

void RandomOperations::use_attributes() {
  const FileHandle file = any_file(any_of({FileType::regular, FileType::directory}));
  if (one_in(4)) return report(call<GetAttr>({file}));
  if (one_in(3)) {
    answer_.results = std::to_string(call<CheckAccess>({file, below(64)}).rights);
    return;
  }
  NewAttributes attributes = any_attributes(false);
  answer_.procedure = "SETATTR";
  const Attributes now = nfs_.call<GetAttr>({file});
  // Linux truncates before it finds that it must refuse the rest. Keyhole keeps the data.
  const bool needs_owner = attributes.mode ||
                           attributes.modified.how == NewTime::How::client_time ||
                           attributes.accessed.how == NewTime::How::client_time;
  const bool may_be_refused =
      attributes.uid || attributes.gid || (needs_owner && now.uid != nfs_.identity.uid);
  if ((now.mode > 01777 || may_be_refused) && nfs_.identity.uid != 0) attributes.size.reset();
  const auto guard = noted("guard", one_in(10)) ? std::optional(Time{2000, 1}) : std::nullopt;
  report(call<SetAttr>({file, attributes, guard}).after);
}

void RandomOperations::ask_about_file_system() {
  const FileHandle file = any_file(FileType::directory);
  switch (below(3)) {
    case 0: answer_.results = std::to_string(call<FileSystemStatus>({file}).total_bytes); break;
    case 1: answer_.results = std::to_string(call<FileSystemInfo>({file}).properties); break;
    default: answer_.results = std::to_string(call<PathConf>({file}).max_name);
  }
}

// Times count only where the client set them.
void RandomOperations::report(const std::optional<Attributes>& attributes) {
  const Attributes& file = attributes.value();
  const Time modified = file.modified.seconds < 1000 ? file.modified : Time{};
  answer_.results +=
      fmt::format("type={} mode={:o} links={} owner={}:{} size={} device={},{} modified={}.{}",
                  static_cast<int>(file.type), file.mode, file.links, file.uid, file.gid, file.size,
                  file.device_major, file.device_minor, modified.seconds, modified.nanoseconds);
}

void RandomOperations::report(const FileHandle& handle,
                              const std::optional<Attributes>& attributes) {
  report(attributes);
  answer_.results +=
      fmt::format(" file={}", std::ranges::find(files_, handle, &Known::handle) - files_.begin());
  answer_.found = {handle, attributes->type};
}

}  // namespace keyhole::test
