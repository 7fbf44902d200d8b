#pragma once

#include <random>
#include <set>

#include "server/raw_nfs.hpp"

namespace keyhole::test {

enum class Oddity : std::uint8_t { illegal_name, dot_name, unchecked };

/// One call and its outcome, as text that is the same for any server that behaves the same.
struct Answer {
  std::string procedure;
  std::string call;
  std::set<Oddity> oddities;
  std::string status = "OK";
  std::string results;
  std::optional<std::pair<nfs3::FileHandle, nfs3::FileType>> found;
};

std::string digest_of(const Bytes& bytes);

/// Makes calls that depend only on the seed and on which files it was told to keep.
class RandomOperations {
 public:
  RandomOperations(RawNfs& nfs, unsigned seed)
      : nfs_(nfs), random_(seed), files_{{nfs.root, nfs3::FileType::directory}} {}

  Answer next();
  /// Lets later calls use the file that the answer gave, if any.
  void keep(const Answer& answer);

 private:
  struct Known {
    nfs3::FileHandle handle;
    nfs3::FileType type;
  };

  std::uint32_t below(std::size_t limit) { return static_cast<std::uint32_t>(random_() % limit); }
  bool one_in(std::size_t count) { return below(count) == 0; }
  template <class T>
  T any_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }
  template <class T>
  T noted(const char* label, T value);

  nfs3::FileHandle any_file(nfs3::FileType likely);
  nfs3::DirectoryAndName any_place();
  nfs3::NewAttributes any_attributes(bool creating);

  void change_names();
  void make_something();
  void use_contents();
  void use_attributes();
  void ask_about_file_system();

  template <class Procedure, class... More>
  typename Procedure::Success call(const typename Procedure::Arguments& arguments,
                                   const More&... more);
  void report(const std::optional<nfs3::Attributes>& attributes);
  void report(const nfs3::FileHandle& handle, const std::optional<nfs3::Attributes>& attributes);
  void report(const nfs3::Created& created) { report(created.file.value(), created.attributes); }

  RawNfs& nfs_;
  std::mt19937 random_;
  std::vector<Known> files_;
  nfs3::DirectoryAndName last_made_{nfs_.root, "a"};  // or tried
  Answer answer_;
  Bytes payload_;
};

}  // namespace keyhole::test
