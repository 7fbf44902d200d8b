#include "keyhole/rpcrdma/io/endian.hpp"
#include "keyhole/server/nfs3/procedures.hpp"
#include "keyhole/server/vfs/creation.hpp"

namespace keyhole::server {
namespace {

// An exclusive CREATE keeps its verifier in the file's times, until the client sets those. The top
// bits are left out, since not every file system can store such a time.
nfs3::NewAttributes times_holding(const nfs3::Verifier& verifier) {
  const auto half = [&](std::size_t offset) {
    return nfs3::NewTime{nfs3::NewTime::How::client_time,
                         {io::load_big<std::uint32_t>(&verifier[offset]) & INT32_MAX, 0}};
  };
  return {.accessed = half(4), .modified = half(0)};
}

mode_t format_of(nfs3::FileType type) {
  switch (type) {
    case nfs3::FileType::block_device: return S_IFBLK;
    case nfs3::FileType::character_device: return S_IFCHR;
    case nfs3::FileType::socket: return S_IFSOCK;
    case nfs3::FileType::fifo: return S_IFIFO;
    default: throw FsError(FsError::bad_type);
  }
}

template <class Create, class... More>
void answer(Request& request, std::string_view name, const nfs3::NewAttributes& attributes,
            nfs3::WccData& record, const Create& create, const More&... more) {
  ReportedWcc wcc(request, record);
  const Node made =
      create(request.context(), {request.subject, name, from_wire(attributes), wcc}, more...);
  request.succeed(
      nfs3::Created{request.handle_of(made), request.attributes_of(made), wcc.report()});
}

}  // namespace

void create(Request& request, const nfs3::Create::Arguments& arguments, nfs3::WccData& record) {
  using Mode = nfs3::Create::How::Mode;
  const nfs3::Create::How& how = arguments.how;
  if (how.mode == Mode::exclusive) {
    return answer(request, arguments.where.name, times_holding(how.verifier), record, create_file,
                  IfTaken::reuse_if_marked);
  }
  answer(request, arguments.where.name, how.attributes, record, create_file,
         how.mode == Mode::guarded ? IfTaken::fail : IfTaken::reuse);
}

void make_directory(Request& request, const nfs3::MakeDirectory::Arguments& arguments,
                    nfs3::WccData& record) {
  answer(request, arguments.where.name, arguments.attributes, record, create_directory);
}

void make_symlink(Request& request, const nfs3::MakeSymlink::Arguments& arguments,
                  nfs3::WccData& record) {
  answer(request, arguments.where.name, arguments.attributes, record, create_symlink,
         arguments.target);
}

void make_node(Request& request, const nfs3::MakeNode::Arguments& arguments,
               nfs3::WccData& record) {
  const nfs3::NewNode& what = arguments.what;
  answer(request, arguments.where.name, what.attributes, record, create_special,
         format_of(what.type), what.device_major, what.device_minor);
}

}  // namespace keyhole::server
