#pragma once

#include "keyhole/server/request.hpp"

/// The NFS procedures. They may block, so they run on worker threads.
namespace keyhole::server {

// attribute_procedures.cpp
Body<nfs3::GetAttr> get_attributes;
Body<nfs3::SetAttr> set_attributes;
Body<nfs3::CheckAccess> check_access;
Body<nfs3::FileSystemStatus> file_system_status;
Body<nfs3::FileSystemInfo> file_system_info;
Body<nfs3::PathConf> path_conf;

/// Sets them as the caller, without syncing.
void apply_attributes(Request& request, const Node& node, const nfs3::NewAttributes& attributes);

// data_procedures.cpp
Body<nfs3::Read> read;
Body<nfs3::Write> write;
Body<nfs3::Commit> commit;

/// These are for the event loop, and for a file that is open already. They return false, having
/// done nothing, where the procedure above is needed. The read never waits for a disk.
bool try_read(Request& request, const OpenFile& file, const nfs3::Read::Arguments& arguments);
bool try_write(Request& request, const OpenFile& file, const nfs3::Write::Arguments& arguments,
               xdr::Bytes data);

// name_procedures.cpp
Body<nfs3::Lookup> lookup;
Body<nfs3::ReadLink> read_link;
Body<nfs3::Create> create;
Body<nfs3::MakeDirectory> make_directory;
Body<nfs3::MakeSymlink> make_symlink;
Body<nfs3::Remove> remove;
Body<nfs3::RemoveDirectory> remove_directory;
Body<nfs3::Rename> rename;

// listing_procedures.cpp
Body<nfs3::ReadDirectory> read_directory;
Body<nfs3::ReadDirectoryPlus> read_directory_plus;

}  // namespace keyhole::server
