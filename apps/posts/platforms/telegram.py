"""Telegram: the result.json of Telegram Desktop, and messages as Telethon saves them.

Each chat numbers its own messages, so a post's id is the chat's and the message's: "5/17". A message that replies to
nothing starts a thread, and a forwarded one is a repost.
"""

from pointproc.apps.posts.platforms.found import Found, Post
from pointproc.apps.posts.platforms.values import child, children, count, first, string, time_text
from pointproc.apps.tables.json_records import Json, Record

PLATFORM = "telegram"

_SERVICE = "Telegram's service messages, such as that somebody joined, left out"


def recognises(record: Record) -> bool:
    """Whether a record is a chat with its messages, or a message of Telethon."""
    if "peer_id" in record:
        return first(record, "_", "_type") in ("Message", "MessageService")
    messages = record.get("messages")
    if not isinstance(messages, list) or not messages or not isinstance(messages[0], dict):
        return False
    opening = messages[0]
    return "date_unixtime" in opening or ("date" in opening and opening.get("type") in ("message", "service"))


def read(record: Record, found: Found) -> None:
    """Add the messages of a record."""
    if "peer_id" in record:
        _add_telethon(record, found)
        return
    messages = children(record["messages"])
    # In a forum, each message of a topic replies to the notice that opened the topic.
    notices = {string(message.get("id")) for message in messages if message.get("type") == "service"}
    for message in messages:
        if message.get("type") == "service":
            found.skip(_SERVICE)
        else:
            _add_desktop(message, record, notices, found)


def _post_id(chat: str | None, number: Json) -> str | None:
    return None if count(number) is None else f"{chat}/{count(number)}"


def _link(post_id: str | None) -> str | None:
    """The address of a message in a channel or a supergroup, which opens for its members."""
    return post_id and f"https://t.me/c/{post_id}"


def _add_desktop(message: Record, chat: Record, notices: set[str | None], found: Found) -> None:
    chat_id = string(count(chat.get("id")) or first(chat, "id", "name"))
    post_id, parent = _post_id(chat_id, message.get("id")), string(message.get("reply_to_message_id"))
    other_chat = string(message.get("reply_to_peer_id"))  # such as "channel5"
    if other_chat is None and parent in notices:
        parent = None
    reactions = [count(reaction.get("count")) or 0 for reaction in children(message.get("reactions"))]
    post = Post(
        PLATFORM,
        post_id,
        time_text(first(message, "date_unixtime", "date")),  # `date` is on the clock of whoever made the export
        _plain(message.get("text")),
        parent_id=_post_id("".join(filter(str.isdecimal, other_chat)) if other_chat else chat_id, parent),
        author=string(message.get("from")),
        url=_link(post_id) if str(chat.get("type")).endswith(("channel", "supergroup")) else None,
        like_count=sum(reactions) if reactions else None,
        event=string(chat.get("name")),
    )
    is_forward = "forwarded_from" in message and post.parent_id is None
    found.add(post.spreading(None) if is_forward else post, message)


def _plain(text: Json) -> str | None:
    """Text with links or bold type comes in pieces."""
    pieces = text if isinstance(text, list) else [text]
    return "".join(string(piece.get("text") if isinstance(piece, dict) else piece) or "" for piece in pieces) or None


def _peer(peer: Record) -> str | None:
    return string(first(peer, "channel_id", "chat_id", "user_id"))


def _add_telethon(message: Record, found: Found) -> None:
    if first(message, "_", "_type") == "MessageService":
        found.skip(_SERVICE)
        return
    peer, reply, forward = child(message, "peer_id"), child(message, "reply_to"), child(message, "fwd_from")
    post_id = _post_id(_peer(peer), message.get("id"))
    opens_topic = reply.get("forum_topic") and reply.get("reply_to_top_id") is None
    parent_chat = _peer(child(reply, "reply_to_peer_id") or peer)
    post = Post(
        PLATFORM,
        post_id,
        time_text(message.get("date")),
        string(message.get("message")),
        parent_id=None if opens_topic else _post_id(parent_chat, reply.get("reply_to_msg_id")),
        author=string(message.get("post_author")) or _peer(child(message, "from_id") or peer),
        url=_link(post_id) if "channel_id" in peer else None,
        reply_count=count(child(message, "replies").get("replies")),
        repost_count=count(message.get("forwards")),
    )
    if forward and post.parent_id is None:
        post = post.spreading(_post_id(_peer(child(forward, "from_id")), forward.get("channel_post")))
    found.add(post, message)
