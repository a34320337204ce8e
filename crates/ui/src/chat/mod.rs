//! The chat pane: the transcript, the input box and the commands that concern the conversation.
