//! The client's buffers.

use std::path::Path;
use std::time::Duration;

use benchmate_protocol::Editor;
use futures_util::future::BoxFuture;
use tokio::time::timeout;

use super::Client;
use crate::rpc::Failure;
use crate::schema::{ReadTextFileRequest, ReadTextFileResponse, WriteTextFileRequest, WriteTextFileResponse};

/// After this long the work goes on with what is on the disk.
const PATIENCE: Duration = Duration::from_secs(10);

pub(super) struct Buffers {
    pub client: Client,
    pub can_write: bool,
}

impl Editor for Buffers {
    fn read(&self, path: &Path) -> BoxFuture<'_, Option<String>> {
        let Client { peer, session } = &self.client;
        // JSON can't hold every name.
        let answer = path
            .to_str()
            .map(|path| peer.request("fs/read_text_file", ReadTextFileRequest::new(session.clone(), path)));
        Box::pin(async {
            let ReadTextFileResponse { content, .. } = timeout(PATIENCE, answer?).await.ok()?.ok()?;
            Some(content)
        })
    }

    fn write(&self, path: &Path, text: String) -> BoxFuture<'_, Result<(), String>> {
        let request = WriteTextFileRequest::new(self.client.session.clone(), path, text);
        Box::pin(async {
            if !self.can_write {
                return Err("the editor lets no agent change it.".to_owned());
            }
            match timeout(PATIENCE, self.client.peer.request::<WriteTextFileResponse, _>("fs/write_text_file", request))
                .await
            {
                Ok(Ok(_)) => Ok(()),
                Ok(Err(Failure::Refused(error))) => Err(error.message),
                _ => Err("the editor didn't answer.".to_owned()),
            }
        })
    }
}
