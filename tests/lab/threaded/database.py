import pymysql


def connect():
    """A cursor on a new connection, and the tid of the server's thread for it."""
    cursor = pymysql.connect(host="192.0.2.40", user="root", database="shop", autocommit=True).cursor()
    cursor.execute("SELECT tid FROM information_schema.processlist WHERE id = CONNECTION_ID()")
    return cursor, cursor.fetchone()[0]
