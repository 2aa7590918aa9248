"""A folder and its peer, with a record of what went in, for the checker."""

import os

from harness.messages import vxu

from .checker import Job, check_finished, check_midway


def mixed(count, prefix):
    """Vaccinations of which the peer rejects each 7th, and returns an update for each 5th."""
    return [
        vxu(f"{prefix}{number}{'R' if number % 7 == 0 else 'U' if number % 5 == 0 else ''}")
        for number in range(1, count + 1)
    ]


class Clinic:
    """Drop or expect files in the order in which smm is to send them."""

    def __init__(self, setup, path, settings=None):
        self.setup = setup
        self.folder = setup.folder(path, settings)
        self.jobs = []

    def expect(self, name, messages, content=None, first_ordinal=1, output=None):
        """Records a job. `content` is its backup, where that is more than the messages."""
        messages = list(map(self.setup.dress, messages))
        fates = [
            fate for ordinal, message in enumerate(messages, first_ordinal)
            for fate in self.setup.fates(message, ordinal)
        ]
        if not output:
            stem, extension = os.path.splitext(name)
            namesakes = sum(job.request == name for job in self.jobs)
            output = f"{stem}({namesakes + 1}){extension}" if namesakes else name
        self.jobs.append(Job(name, output, content or b"".join(messages), fates))
        return self.jobs[-1]

    def drop(self, name, messages, content=None):
        job = self.expect(name, messages, content)
        self.folder.drop(name, job.content)
        return job

    def append(self, job, messages):
        """Adds to a request that smm has taken in, and has not removed."""
        more = b"".join(map(self.setup.dress, messages))
        self.folder.write(job.request, more)
        content = job.content + more
        return self.expect(job.request, messages, content, job.fates[-1].ordinal + 1)

    def check_finished(self, resends=0, **options):
        return check_finished(self.folder, self.jobs, self.setup.received, resends, **options)

    def check_midway(self, resends=0, **options):
        return check_midway(self.folder, self.jobs, self.setup.received, resends, **options)
