def keys_sent_to(server):
    """A set that fills with the bearer token of each request to a scripted server."""
    keys = set()

    class Recording(server.RequestHandlerClass):
        def parse_request(self):
            is_valid = super().parse_request()
            keys.add(self.headers["Authorization"].removeprefix("Bearer "))
            return is_valid

    server.RequestHandlerClass = Recording
    return keys
