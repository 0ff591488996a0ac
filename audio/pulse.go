package audio

import (
	"errors"
	"hash/fnv"
	"io"
	"net"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jfreymuth/pulse/proto"
	"golang.org/x/sys/unix"
)

const (
	// answerWithin allows for systemd starting the server. No login waits for it.
	answerWithin = 10 * time.Second
	// The server's default is to send sound every two seconds.
	fragmentsPerSecond = 100

	minRate, maxRate = 8000, 384000
	cookieSize       = 256
)

// A stream is the recorder's connection to a server. It uses the library's
// protocol package alone: its client hides that a stream was killed, reads the
// home folder, and panics if the server hangs up early.
type stream struct {
	client proto.Client
	parent io.Writer

	microphone atomic.Pointer[microphone]
	changed    chan struct{} // some source's settings have
	ended      chan Trouble

	// Only the library's reader uses these.
	meter          *meter
	peaks, message []byte
}

// A microphone is a source with its present settings.
type microphone struct {
	id             uint32
	gain           float64
	rate, channels int
}

// capture sends packets to the parent until something is wrong.
func capture(socket string, parent io.Writer) Trouble {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket})
	if errors.Is(err, os.ErrPermission) {
		return ErrRefused
	} else if err != nil {
		return ErrNoServer
	}
	defer conn.Close()
	s := &stream{parent: parent, changed: make(chan struct{}, 1), ended: make(chan Trouble, 1)}
	s.client.Callback = s.receive
	s.client.SetTimeout(answerWithin)
	s.client.Open(&link{conn, s})

	source, err := s.open()
	for err == nil {
		select {
		case trouble := <-s.ended:
			return trouble
		case <-s.changed:
			_, err = s.inspect(source)
		}
	}
	if trouble, ok := errors.AsType[Trouble](err); ok {
		return trouble
	}
	switch {
	case errors.Is(err, proto.ErrAccessDenied):
		return ErrRefused
	case errors.Is(err, proto.ErrNoSuchEntity):
		return ErrNoMicrophone
	}
	return ErrBroken
}

// open starts recording from the default source, and returns its index.
func (s *stream) open() (uint32, error) {
	var auth proto.AuthReply
	if err := s.client.Request(&proto.Auth{Version: s.client.Version(), Cookie: make([]byte, cookieSize)}, &auth); err != nil {
		return 0, err
	}
	s.client.SetVersion(auth.Version)
	// Desktops show these beside their microphone indicator.
	names := proto.PropList{
		"application.name": proto.PropListString("keytempo"),
		"media.name":       proto.PropListString("Loudness of keys at a password prompt"),
	}
	if err := s.client.Request(&proto.SetClientName{Props: names}, &proto.SetClientNameReply{}); err != nil {
		return 0, err
	}
	if err := s.client.Request(&proto.Subscribe{Mask: proto.SubscriptionMaskSource}, nil); err != nil {
		return 0, err
	}
	info, err := s.inspect(proto.Undefined)
	if err != nil {
		return 0, err
	}
	// The source's own rate and channels: resampling or mixing would hide clipping.
	return info.SourceIndex, s.client.Request(&proto.CreateRecordStream{
		SampleSpec:         proto.SampleSpec{Format: proto.FormatFloat32LE, Channels: info.Channels, Rate: info.Rate},
		ChannelMap:         info.ChannelMap,
		SourceIndex:        info.SourceIndex,
		NoMove:             true,
		BufferMaxLength:    proto.Undefined, // a short buffer drops samples in silence
		BufferFragSize:     info.Rate / fragmentsPerSecond * uint32(info.Channels) * sampleSize,
		AdjustLatency:      true,
		Properties:         names,
		DirectOnInputIndex: proto.Undefined,
		// Or the server may restore a volume of the stream's own.
		ChannelVolumes: slices.Repeat(proto.ChannelVolumes{uint32(proto.VolumeNorm)}, int(info.Channels)),
		VolumeSet:      true,
		RelativeVolume: true,
	}, &proto.CreateRecordStreamReply{})
}

// inspect reads a source's settings.
func (s *stream) inspect(index uint32) (*proto.GetSourceInfoReply, error) {
	info := new(proto.GetSourceInfoReply)
	if err := s.client.Request(&proto.GetSourceInfo{SourceIndex: index}, info); err != nil {
		return nil, err
	}
	switch {
	case info.Rate < minRate, info.Rate > maxRate, info.Channels == 0, len(info.ChannelVolumes) == 0:
		return nil, ErrBroken
	case info.MonitorSourceIndex != proto.Undefined: // it is a loudspeaker's output
		return nil, ErrNoMicrophone
	case info.Mute, slices.Max(info.ChannelVolumes) == 0:
		return nil, ErrMuted
	}
	id := fnv.New32a()
	_, _ = io.WriteString(id, info.SourceName+"\x00"+info.ActivePortName)
	// Both servers give a volume as the cube root of its gain.
	volume := float64(slices.Max(info.ChannelVolumes)) / float64(proto.VolumeNorm)
	s.microphone.Store(&microphone{max(id.Sum32(), 1), volume * volume * volume, int(info.Rate), int(info.Channels)})
	return info, nil
}

// receive runs on the library's reader, so it must make no request.
func (s *stream) receive(message any) {
	switch message := message.(type) {
	case *proto.DataPacket:
		s.forward(message.Data)
	case *proto.SubscribeEvent:
		select {
		case s.changed <- struct{}{}:
		default:
		}
	case *proto.RecordStreamKilled, *proto.RecordStreamMoved:
		s.end(ErrNoMicrophone)
	}
}

func (s *stream) forward(sound []byte) {
	defer clear(sound)
	arrived, mic := now(), s.microphone.Load()
	if mic == nil || len(sound)%sampleSize != 0 {
		s.end(ErrBroken)
		return
	}
	if s.meter == nil {
		s.meter = newMeter(mic.rate, mic.channels)
	}
	s.peaks = s.meter.measure(s.peaks[:0], sound, mic.gain)
	for peaks := range slices.Chunk(s.peaks, framesPerPacket) {
		s.message = packet{mic.id, arrived - s.meter.pending(), peaks}.appendTo(s.message[:0])
		if _, err := s.parent.Write(s.message); err != nil {
			s.end(ErrBroken)
			return
		}
	}
}

func (s *stream) end(why Trouble) {
	select {
	case s.ended <- why:
	default:
	}
}

// A link is the socket as the library sees it.
type link struct {
	conn   *net.UnixConn
	stream *stream
}

// Read ends the stream on any error. The library reports only EOF.
func (l *link) Read(b []byte) (int, error) {
	n, err := l.conn.Read(b)
	if err != nil {
		l.stream.end(ErrBroken)
	}
	return max(n, 0), err
}

// Write attaches credentials, by which PulseAudio admits its own user and the
// pulse-access group. So nobody's cookie is needed.
func (l *link) Write(b []byte) (int, error) {
	if len(b) == 0 {
		return 0, nil // Go would send a byte to carry the credentials
	}
	self := unix.Ucred{Pid: int32(os.Getpid()), Uid: uint32(os.Getuid()), Gid: uint32(os.Getgid())}
	n, _, err := l.conn.WriteMsgUnix(b, unix.UnixCredentials(&self), nil)
	return n, err
}
